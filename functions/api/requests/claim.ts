import { claim, isUnclaimed, type ResourceRecord } from '../../lifecycle/index.ts';
import { contextOf, type Services } from '../../shared/services.ts';
import { snapshotOf, updateRecord } from '../../shared/update-record.ts';

/** Gives whether the record was unclaimed. The caller must then read again, since its clean-up may have come first. */
export async function claimIfUnclaimed(services: Services, seen: ResourceRecord | undefined): Promise<boolean> {
  if (!seen || !isUnclaimed(seen)) return false;
  const rule = (record: ResourceRecord | undefined): ResourceRecord | undefined =>
    record?.version === seen.version ? claim(record, contextOf(services, record)) : record;
  await updateRecord(services, seen, rule, snapshotOf(seen));
  return true;
}
