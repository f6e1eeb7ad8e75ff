import { type OpenState, overdueAt, type ResourceId, replaceExecution } from '../lifecycle/index.ts';
import { fieldsOf } from '../shared/log-fields.ts';
import { brokerNamed, type Services } from '../shared/services.ts';
import { type Choice, decideAndStore } from '../shared/update-record.ts';
import { checkChunk } from '../store/bodies.ts';
import type { Key } from '../store/item-table.ts';
import { DUE_SHARDS, resourceOfKey } from '../store/keys.ts';
import type { Snapshot } from '../store/store.ts';
import { reportError } from '../telemetry/report-error.ts';
import { measureQueue, sweepPlaces } from './sweep-places.ts';

/** An execution that is still running is only slow, until it has done nothing for this long. */
const PATIENCE_MS = 120_000;
/** A restart takes four calls in a row. All shards together stay within the SDK's 50 connections. */
const AT_ONCE_PER_SHARD = 5;

type Counts = Map<string, number>;

/** Restarts all work that nobody is doing, and reports what needs an operator. Gives how much was overdue. */
export async function sweep(services: Services): Promise<{ overdue: number }> {
  const { telemetry, clock, config } = services;
  const startedAt = clock.now();
  // So that a restored table is paused within a minute, even if no request comes.
  await services.facts.current();
  const overdue: Counts = new Map();
  const shards = await Promise.allSettled([
    ...Array.from({ length: DUE_SHARDS }, (_, shard) => sweepShard(services, shard, overdue)),
    sweepPlaces(services),
  ]);
  const [leaked, held] = await Promise.all([countByBroker(services, ['leaked']), countByBroker(services, ['held'])]);

  // A broker that has left the config may still have records.
  for (const broker of new Set([
    ...config.brokers.map(({ name }) => name),
    ...overdue.keys(),
    ...leaked.keys(),
    ...held.keys(),
  ])) {
    telemetry.measure(
      { Leaked: leaked.get(broker) ?? 0, Held: held.get(broker) ?? 0, Overdue: overdue.get(broker) ?? 0 },
      broker,
    );
  }
  for (const shard of shards) if (shard.status === 'rejected') throw shard.reason;
  const count = [...overdue.values()].reduce((sum, each) => sum + each, 0);
  if (count > 0) telemetry.log('sweep', { count, durationMs: clock.now() - startedAt });
  telemetry.measure({ Sweeps: 1 });
  return { overdue: count };
}

/** Counts open work. It is no part of the sweep, whose cost must not grow with work that is going well. */
export async function census(services: Services): Promise<void> {
  const open = await countByBroker(services, ['creating', 'updating', 'deleting', 'cleaning', 'held']);
  for (const { name } of services.config.brokers) services.telemetry.measure({ OpenWork: open.get(name) ?? 0 }, name);
  for (const { name } of services.config.brokers) await measureQueue(services, name);
}

async function sweepShard(services: Services, shard: number, overdue: Counts): Promise<void> {
  const keys = services.store.overdue(shard, services.clock.now());
  const work = async (): Promise<void> => {
    for await (const key of keys) {
      const resource = resourceOfKey(key);
      const late = await sweepItem(services, key, resource).catch((error: unknown) => {
        reportError(services.telemetry, error, { ...resource });
        return true;
      });
      if (late && resource) increment(overdue, resource.broker);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE_PER_SHARD }, work));
}

/** Gives whether the item was work that nobody was doing. */
async function sweepItem(services: Services, key: Key, resource: ResourceId | undefined): Promise<boolean> {
  const { store, clock } = services;
  if (!resource) {
    await checkChunk(store.table, key, clock.now());
    return false;
  }
  const read = await store.read(resource);
  const { record } = read;
  const dueAt = record && overdueAt(record);
  if (!record || dueAt === undefined || clock.now() < dueAt) return false;
  // Throws if its broker has left the config. No execution could work on it, and restarts would fill its timeline.
  brokerNamed(services, record.broker);
  if (clock.now() < dueAt + PATIENCE_MS && record.execution && (await services.executions.isRunning(record.execution)))
    return false;

  // A record that has changed since has someone at work on it after all.
  const restart = (current: Snapshot): Choice<boolean> =>
    current === read
      ? { store: replaceExecution(record, { event: 'restarted' }, clock.now()), result: true }
      : { result: false };
  const { result: restarted, read: after } = await decideAndStore(services, resource, restart, read);
  if (restarted) services.telemetry.log('restart', fieldsOf(after.record ?? record));
  return restarted;
}

async function countByBroker({ store }: Services, states: OpenState[]): Promise<Counts> {
  const counts: Counts = new Map();
  for (const state of states) for await (const { broker } of store.inState(state)) increment(counts, broker);
  return counts;
}

function increment(counts: Counts, broker: string): void {
  counts.set(broker, (counts.get(broker) ?? 0) + 1);
}
