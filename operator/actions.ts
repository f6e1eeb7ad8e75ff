import { findBroker } from '../functions/config/config.ts';
import {
  abandon,
  type Context,
  type Decision,
  isBackingOff,
  queueStepOf,
  type ResourceRecord,
  resolve,
  retry,
  retryInBulk,
  type Signature,
  stateOf,
} from '../functions/lifecycle/index.ts';
import { handOn } from '../functions/shared/hand-on.ts';
import { contextOf } from '../functions/shared/services.ts';
import { updateRecord } from '../functions/shared/update-record.ts';
import type { Pause } from '../functions/store/store.ts';
import { batchesOf } from '../functions/support/batches.ts';
import { reportError } from '../functions/telemetry/report-error.ts';
import { type Action, type AuditEvent, auditEvent, inBatches, type Operator, subjectOf } from './operator.ts';
import { openRecords } from './records.ts';

type Rule = (record: ResourceRecord, signature: Signature, context: Context) => Decision;

const RULES = { retry, abandon, resolve };
const AT_ONCE = 10;

export type ResourceAction = keyof typeof RULES;

export interface Acted {
  before: ResourceRecord;
  after: Decision;
}

/** What the action would make of the record. Nothing is written. */
export function foresee(
  { services, signature }: Omit<Operator, 'audit'>,
  action: ResourceAction,
  record: ResourceRecord,
): Decision {
  return RULES[action](record, signature, contextOf(services, record));
}

/** Acts on what the operator saw. If another operation or state has come since, the action would mean something else. */
export async function act(operator: Operator, action: ResourceAction, seen: ResourceRecord): Promise<Acted> {
  const rule: Rule = (record, signature, context) =>
    record.operation?.id === seen.operation?.id && stateOf(record) === stateOf(seen)
      ? RULES[action](record, signature, context)
      : { refused: `it has changed meanwhile, and is now ${stateOf(record)}` };
  await operator.audit([auditEvent(operator, action, 'begun', { ...subjectOf(seen, seen), to: undefined })]);
  const done: AuditEvent[] = [];
  const acted = await apply(operator, action, rule, seen, done);
  if (done.length > 0) await operator.audit(done);
  return acted;
}

/** Retries all that is waiting, held or leaked at a broker. */
export async function retryAll(operator: Operator, broker: string, dryRun = false): Promise<Acted[]> {
  const { services, signature } = operator;
  const records = (await openRecords(services, broker)).filter(({ work, status }) => work || status.is === 'leaked');
  if (dryRun)
    return records.map((before) => ({ before, after: retryInBulk(before, signature, contextOf(services, before)) }));
  await operator.audit([auditEvent(operator, 'retry', 'begun', { broker })]);
  return applyToAll(operator, 'retry', retryInBulk, records);
}

/** Gives the pause that was in force already, if any. The pause comes before its log, which must not hold it up. */
export async function pause(operator: Operator, broker: string): Promise<Pause | undefined> {
  const { store, clock } = operator.services;
  const earlier = await store.pauseOf(broker);
  if (!earlier) await store.pause(broker, { at: clock.now(), ...operator.signature });
  await operator.audit([auditEvent(operator, 'pause', 'done', { broker })]);
  return earlier;
}

/** Lifts the pause, sets the queue moving and ends every backoff. What is held or leaked stays so. */
export async function resume(operator: Operator, broker: string): Promise<{ wasPaused: boolean; woken: number }> {
  const { services } = operator;
  const wasPaused = (await services.store.pauseOf(broker)) !== undefined;
  await operator.audit([auditEvent(operator, 'resume', 'begun', { broker })]);
  await services.store.resume(broker);
  await operator.audit([auditEvent(operator, 'resume', 'done', { broker })]);
  const open = await openRecords(services, broker);
  // A broker that has left the config has no capacity. The sweeper makes up for a failure here.
  if (findBroker(services.config, broker))
    await handOn(services, broker).catch((error: unknown) => reportError(services.telemetry, error, { broker }));

  const wake: Rule = (record, { by, why }, context) =>
    isBackingOff(record, context.now)
      ? retry(record, { by, why: why ?? 'the broker was resumed' }, context)
      : { refused: 'it is not backing off' };
  const waiting = open.filter((record) => isBackingOff(record, services.clock.now()));
  const acted = await applyToAll(operator, 'resume', wake, waiting);
  const queued = wasPaused ? open.filter((record) => queueStepOf(record)?.waitsFor === 'resume').length : 0;
  return { wasPaused, woken: queued + acted.filter(({ after }) => !('refused' in after)).length };
}

async function applyToAll(operator: Operator, action: Action, rule: Rule, records: ResourceRecord[]): Promise<Acted[]> {
  const acted: Acted[] = [];
  await inBatches(operator, batchesOf(records, AT_ONCE), async (record, done) => {
    acted.push(await apply(operator, action, rule, record, done));
  });
  return acted;
}

async function apply(
  operator: Operator,
  action: Action,
  rule: Rule,
  seen: ResourceRecord,
  done: AuditEvent[],
): Promise<Acted> {
  const { services, signature } = operator;
  const acted: Acted = { before: seen, after: seen };
  await updateRecord(services, seen, (record) => {
    acted.before = record ?? seen;
    acted.after = record ? rule(record, signature, contextOf(services, record)) : { refused: 'its record has expired' };
    return 'refused' in acted.after ? record : acted.after;
  });
  const { before, after } = acted;
  if (!('refused' in after)) done.push(auditEvent(operator, action, 'done', subjectOf(before, after)));
  return acted;
}
