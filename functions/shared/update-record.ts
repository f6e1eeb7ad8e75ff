import type { ResourceId, ResourceRecord } from '../lifecycle/index.ts';
import { isSighting, stateOf } from '../lifecycle/index.ts';
import type { Snapshot } from '../store/store.ts';
import { reportError } from '../telemetry/report-error.ts';
import type { LogFields } from '../telemetry/telemetry.ts';
import { firstRun } from './executions.ts';
import type { Services } from './services.ts';

/** Gives the record that it was given, or nothing, to leave things as they are. */
export type Decide = (record: ResourceRecord | undefined, read: Snapshot) => ResourceRecord | undefined;

export class ContentionError extends Error {
  override readonly name = 'ContentionError';
}

const MAX_CONFLICTS = 50;
const MAX_PAUSE_MS = 500;

/** A consistent read, a pure decision and a conditional write, until no other writer comes between them. */
export async function updateRecord(
  services: Services,
  resource: ResourceId,
  decide: Decide,
  first?: Snapshot,
): Promise<ResourceRecord | undefined> {
  let read = first ?? (await services.store.read(resource));
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const next = decide(read.record, read);
    if (!next || next === read.record) return read.record;
    const stored = await write(services, read, next);
    if (stored) {
      if (stored.execution?.name !== read.record?.execution?.name) await start(services, stored);
      return stored;
    }
    read = await services.store.read(resource, { pause: read.paused !== undefined });
  }
  throw new ContentionError('Other writers kept changing the record.');
}

/** One conditional write. Gives nothing on a conflict. */
export async function write(
  services: Services,
  read: Snapshot,
  next: ResourceRecord,
): Promise<ResourceRecord | undefined> {
  const { clock } = services;
  const startedAt = clock.now();
  const stored = await services.store.write(read, next);
  // Else a loser whose round takes as long as the winner's, such as a busy poller's, can lose every round.
  if (!stored) await clock.sleep(Math.ceil(clock.random() * Math.min(clock.now() - startedAt, MAX_PAUSE_MS)));
  const from = read.record && !isSighting(read.record) ? stateOf(read.record) : undefined;
  if (stored && !isSighting(stored) && stateOf(stored) !== from) {
    const reason = stored.leak?.reason ?? stored.operation?.outcome?.reason;
    const { operation } = stored;
    const ending = operation?.outcome && {
      verdict: operation.outcome.state,
      durationMs: operation.outcome.at - operation.startedAt,
    };
    services.telemetry.log('stateChange', { ...fieldsOf(stored), from, to: stateOf(stored), reason, ...ending });
  }
  return stored;
}

/** Starts the record's execution. A failure loses nothing: the work is in the record, where the sweeper finds it. */
export async function start(services: Services, record: ResourceRecord): Promise<boolean> {
  if (!record.execution || !record.work) return true;
  try {
    await services.executions.start(record.execution, firstRun(record, record.execution));
    return true;
  } catch (error) {
    reportError(services.telemetry, error, fieldsOf(record));
    return false;
  }
}

export function snapshotOf(record: ResourceRecord): Snapshot {
  return { record, version: record.version };
}

export function fieldsOf({ broker, owner, instanceId, bindingId, operation, execution }: ResourceRecord): LogFields {
  const { id, requestIdentity, userId } = operation ?? {};
  return {
    broker,
    platform: owner,
    instanceId,
    bindingId,
    operationId: id,
    requestIdentity,
    userId,
    execution: execution?.name,
  };
}
