import { noteUse, type ResourceRecord } from '../../lifecycle/index.ts';
import { contextOf, type Services } from '../../shared/services.ts';
import { snapshotOf, updateRecord } from '../../shared/update-record.ts';

/** Gives whether that was news to the record. The caller must then read again, since a clean-up may have come first. */
export async function noteUseOf(
  services: Services,
  seen: ResourceRecord | undefined,
  note: typeof noteUse = noteUse,
): Promise<boolean> {
  const used = seen && note(seen, contextOf(services, seen));
  if (!seen || used === seen) return false;
  const rule = (record: ResourceRecord | undefined): ResourceRecord | undefined =>
    record?.version === seen.version ? used : record;
  await updateRecord(services, seen, rule, snapshotOf(seen));
  return true;
}
