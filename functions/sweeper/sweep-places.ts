import type { ReadPlaces } from '../capacity/capacity-table.ts';
import { follow } from '../capacity/holders.ts';
import { resourceOf } from '../capacity/leases.ts';
import { contextAt, handOn, release } from '../shared/hand-on.ts';
import type { Services } from '../shared/services.ts';
import { batchesOf } from '../support/batches.ts';
import { reportError } from '../telemetry/report-error.ts';

const READS_PER_CALL = 100;

/**
 * Frees each place whose record has no use for it, as after an `abandon` or a worker's death, and hands on what is
 * free. Its cost grows with the places, and not with the queue.
 */
export async function sweepPlaces(services: Services): Promise<void> {
  const names = services.config.brokers.map(({ name }) => name);
  for (const brokers of batchesOf(names, READS_PER_CALL)) {
    const reads = await services.capacity.placesOfEach(brokers);
    for (const [index, broker] of brokers.entries()) {
      const read = reads[index];
      if (read?.version)
        await sweepBroker(services, broker, read).catch((error: unknown) =>
          reportError(services.telemetry, error, { broker }),
        );
    }
  }
}

async function sweepBroker(services: Services, broker: string, read: ReadPlaces): Promise<void> {
  let known = read;
  for (const leases of batchesOf(read.places.leases, READS_PER_CALL)) {
    const snapshots = await services.store.readMany(leases.map((lease) => resourceOf(broker, lease)));
    for (const [index, { key }] of leases.entries()) {
      const record = snapshots[index]?.record;
      if (follow(read.places, key, record, contextAt(services, broker, record)) !== read.places)
        known = (await release(services, broker, { key, record })) ?? known;
    }
  }
  await handOn(services, broker, { known });
}
