import type { ResourceRecord } from '../../lifecycle/index.ts';
import { claim } from '../../lifecycle/index.ts';
import { contextOf, type Services } from '../../shared/services.ts';
import { snapshotOf, write } from '../../shared/update-record.ts';

/** Clears the unclaimed mark. Gives whether there was one: the caller must then read again, as clean-up may have won. */
export async function claimIfUnclaimed(services: Services, record: ResourceRecord | undefined): Promise<boolean> {
  if (record?.unclaimedAt === undefined) return false;
  await write(services, snapshotOf(record), claim(record, contextOf(services, record)));
  return true;
}
