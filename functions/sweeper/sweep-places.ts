import type { ReadPlaces } from '../capacity/capacity-table.ts';
import { follow } from '../capacity/holders.ts';
import { resourceOf } from '../capacity/leases.ts';
import { queueStepOf } from '../lifecycle/index.ts';
import { contextAt, handOn, release, replaceWaiter } from '../shared/hand-on.ts';
import type { Services } from '../shared/services.ts';
import { batchesOf } from '../support/batches.ts';
import { reportError } from '../telemetry/report-error.ts';

const READS_PER_CALL = 100;

/**
 * Frees each place whose record has no use for it, as after an `abandon` or a worker's death, and hands on what is
 * free. It restarts a waiter that has its place and no execution. Its cost grows with the places, and not with the queue.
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
    for (const [index, lease] of leases.entries()) {
      const { key } = lease;
      const snapshot = snapshots[index];
      const record = snapshot?.record;
      if (follow(read.places, key, record, contextAt(services, broker, record)) !== read.places)
        known = (await release(services, broker, { key, record })) ?? known;
      // A waiter is not due before its next look, so the rest of the sweep would pass it by.
      else if (
        snapshot &&
        queueStepOf(record) &&
        record?.execution &&
        !(await services.executions.isRunning(record.execution))
      )
        await replaceWaiter(services, resourceOf(broker, lease), snapshot);
    }
  }
  await handOn(services, broker, { known });
}
