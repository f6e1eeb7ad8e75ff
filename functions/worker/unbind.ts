import { afterUnbindPage, isGone, newOperationId, type ResourceRecord, unbindFor } from '../lifecycle/index.ts';
import { openForwarded } from '../shared/broker-calls.ts';
import { contextOf } from '../shared/services.ts';
import { updateRecord } from '../shared/update-record.ts';
import { resourceKey } from '../store/keys.ts';
import { batchesOf } from '../support/batches.ts';
import type { CurrentStep } from './current-step.ts';

const BINDINGS_PER_TASK = 50;
const AT_ONCE = 10;

/** Hands one page of an instance's bindings each to a `delete` execution of its own. */
export async function unbind(step: CurrentStep): Promise<ResourceRecord | undefined> {
  const { services, record } = step;
  const { work } = record;
  const cursor = work.step.is === 'unbind' ? work.step.cursor : undefined;
  const page = await services.store.bindings(record, { limit: BINDINGS_PER_TASK, cursor });
  const passedOn = JSON.stringify(await openForwarded(services, record));

  const follow = async (binding: ResourceRecord): Promise<void> => {
    const forwarded = await services.vault.seal(resourceKey(binding), passedOn);
    const ids = { id: newOperationId(services.clock.newId()), forwarded };
    // The instance is read again with each binding: a worker that stalled must not meet those of its id's next life.
    await updateRecord(services, binding, (current, { instance }) =>
      current && instance?.work?.stepId === work.stepId && instance.execution?.name === record.execution?.name
        ? unbindFor(current, instance, ids, contextOf(services, instance))
        : current,
    );
  };

  const left = page.items.filter((binding) => !isGone(binding));
  for (const batch of batchesOf(left, AT_ONCE)) await Promise.all(batch.map(follow));
  return step.apply((current, context) => afterUnbindPage(current, page.cursor, context));
}
