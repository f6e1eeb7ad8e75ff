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
  const gone = (found?: ResourceRecord): ResourceRecord | undefined =>
    found && afterInstanceObservedGone(found, context());
  const noteBindings = async (instance: ResourceRecord | undefined): Promise<void> => {
    if (instance?.status.is !== 'deleted') return;
    for await (const binding of bindingsOf(services, instance))
      await updateRecord(services, binding, gone, snapshotOf(binding));
  };
  // Bindings go first: if the api stops here, the instance's open delete brings it up for review.
  await noteBindings(expected);

  const record = await updateRecord(services, resource, (_, read) => rule(read, context()), first);
  // A deprovision and a bind that end together each read the other after their own write, so one sees the other.
  if (expected) await noteBindings(record);
  if (record && resource.bindingId !== undefined && kind === 'create' && isReady(record)) {
    const used = (found?: ResourceRecord): ResourceRecord => afterObservedBind(found, record, context());
    const instance = await updateRecord(services, instanceOf(resource), used);
    if (instance?.status.is === 'deleted') await updateRecord(services, resource, gone);
  }
}

export function bindingsOf({ store }: Services, instance: ResourceRecord): AsyncGenerator<ResourceRecord> {
  return everyItem((cursor) => store.bindings(instance, { cursor }));
}
