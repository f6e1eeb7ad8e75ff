import {
  afterInstanceObservedGone,
  afterObservedBind,
  type Context,
  isReady,
  type Pending,
  type Records,
  type ResourceRecord,
} from '../../lifecycle/index.ts';
import { contextFor, type Services } from '../../shared/services.ts';
import { snapshotOf, updateRecord } from '../../shared/update-record.ts';
import { everyItem } from '../../store/item-table.ts';
import { instanceOf } from '../../store/keys.ts';
import type { ResourceRequest } from '../requests/request.ts';

/** Stores what the broker answered, and what that means for a binding's instance or an instance's bindings. */
export async function noteEnd(
  services: Services,
  { broker, resource }: ResourceRequest,
  { kind, planId }: Pending,
  rule: (read: Records, context: Context) => ResourceRecord | undefined,
): Promise<void> {
  const context = (): Context => contextFor(services, broker, planId);
  const first = await services.store.read(resource);
  const expected = resource.bindingId === undefined && kind === 'delete' ? rule(first, context()) : undefined;
  // Bindings go first: if the api stops here, the instance's open delete brings it up for review.
  if (expected?.status.is === 'deleted') {
    const gone = (found?: ResourceRecord): ResourceRecord | undefined =>
      found && afterInstanceObservedGone(found, context());
    for await (const binding of bindingsOf(services, expected))
      await updateRecord(services, binding, gone, snapshotOf(binding));
  }

  const record = await updateRecord(services, resource, (_, read) => rule(read, context()), first);
  if (record && resource.bindingId !== undefined && kind === 'create' && isReady(record)) {
    const used = (found?: ResourceRecord): ResourceRecord => afterObservedBind(found, record, context());
    await updateRecord(services, instanceOf(resource), used, first.instance && snapshotOf(first.instance));
  }
}

export function bindingsOf({ store }: Services, instance: ResourceRecord): AsyncGenerator<ResourceRecord> {
  return everyItem((cursor) => store.bindings(instance, { cursor }));
}
