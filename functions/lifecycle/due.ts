import type { Policy } from '../config/config.ts';
import { LIMITS } from '../config/limits.ts';
import type { Context } from './edit.ts';
import type { Operation, ResourceRecord } from './record.ts';
import { running } from './state.ts';

/** Lets the holder of an expired mark record its own verdict before anyone calls it silent. */
export const MARK_GRACE_MS = 1000;

const OVERDUE_AFTER_MS = 3000;

/** Doubles with each failed attempt. The jitter takes away up to half, but never goes below `backoff.min`. */
export function backoffMs(failures: number, { policy, jitter }: Context, retryAfterMs = 0): number {
  const { minMs, maxMs } = policy.backoff;
  const ceilingMs = Math.min(maxMs, minMs * 2 ** Math.min(Math.max(failures - 1, 0), 40));
  return Math.round(Math.max(minMs, ceilingMs * (1 - jitter / 2), Math.min(retryAfterMs, maxMs)));
}

/** A tenth of the age, in whole seconds where it can be, since that is how a state machine waits. */
export function pollDelayMs(ageMs: number, { poll }: Policy, retryAfterMs = 0): number {
  const tenthMs = ageMs < 10_000 ? Math.floor(ageMs / 10) : Math.floor(ageMs / 10_000) * 1000;
  return Math.max(poll.minMs, Math.min(poll.maxMs, tenthMs), retryAfterMs);
}

export function readTimeoutMs(policy: Policy): number {
  return Math.min(policy.callTimeoutMs, LIMITS.readTimeoutMs);
}

/** Whether the platform that can't take a 202 has stopped waiting. */
export function pastAnswer(operation: Operation, now: number): boolean {
  return operation.answerBy !== undefined && (operation.lapsed === true || now >= operation.answerBy);
}

/** When the running operation fails, or else when clean-up gives up. */
export function deadlineOf(record: ResourceRecord): number | undefined {
  const { work } = record;
  const operation = running(record);
  if (!operation) return work?.goal === 'cleanUp' ? record.leftover?.cleanUntil : undefined;
  if (work?.step === 'hold') return work.dueAt;
  return isPolling(record) ? work?.pollUntil : operation.retryUntil;
}

/** Whether the running operation is at the broker, which has accepted it. */
export function isPolling({ work }: ResourceRecord): boolean {
  return work?.goal !== 'cleanUp' && (work?.step === 'poll' || work?.step === 'fetch');
}

/** When the next step may run. */
export function stepDueAt({ work, quietUntil }: ResourceRecord): number {
  return Math.max(work?.dueAt ?? 0, work?.step === 'send' ? (quietUntil ?? 0) : 0);
}

/** When something next happens to the record: a mark expires, a step is due or a deadline passes. */
export function wakeAt(record: ResourceRecord): number | undefined {
  if (!record.work) return undefined;
  if (record.call) return record.call.until + MARK_GRACE_MS;
  return Math.min(stepDueAt(record), deadlineOf(record) ?? Number.POSITIVE_INFINITY);
}

/** When the sweeper should look whether anyone is still working on the record. */
export function overdueAt(record: ResourceRecord): number | undefined {
  const at = wakeAt(record);
  return at === undefined ? undefined : Math.max(at, record.execution?.startedAt ?? 0) + OVERDUE_AFTER_MS;
}
