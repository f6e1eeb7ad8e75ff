import { instanceOf, isBinding } from '../ledger.ts';
import type { Checker } from './checker.ts';
import type { Observed } from './table-watch.ts';

/** The sweeper's minute, its two minutes of patience with a running execution, and a task's retries. */
export const RECOVERY_MS = 60_000 + 120_000 + 63_000;
/** Whole-second waits and the hops between services. */
const SLACK_MS = 5000;

/** An end: the last moment at which an operation may still be running. */
export function deadlineOf(checker: Checker, operation: Observed): number {
  const { key, kind, startedAt, request } = operation;
  const { ledger, settings } = checker.sim;
  const { retryForMs, patientRetryForMs, callTimeoutMs, pollForMs, onDoubt } = settings.policy;
  const patient = checker.isPatient(request);
  const { calls, acted, hadOwnJob } = ledger.of(key);
  // A restore brings back operations whose deadline has passed, and whose executions have ended.
  if (startedAt <= (ledger.forgottenAt.get(instanceOf(key)) ?? 0)) return Number.POSITIVE_INFINITY;
  const from = Math.max(startedAt, acted.retry ?? 0);
  // A call may be in flight at the deadline, and after a silent one the guard polls and fetches.
  const inFlightMs = Math.max(callTimeoutMs, 2 * Math.min(callTimeoutMs, 30_000));
  // Time in the queue is given back, up to `pollFor`.
  const queued = (checker.load.queuedAt.get(key) ?? 0) >= startedAt;
  let deadline = from + Math.max(patient ? patientRetryForMs : retryForMs, queued ? pollForMs : 0) + inFlightMs;
  if (onDoubt === 'hold' && kind === 'create') deadline = Math.max(deadline, from + pollForMs);
  if (hadOwnJob || calls.some(({ status }) => status === 202)) {
    deadline += pollForMs + inFlightMs;
    if (kind === 'create' && isBinding(key)) deadline += retryForMs;
  }
  if (!patient) deadline = Math.min(deadline, pollingLimitOf(checker, operation) + inFlightMs);
  const troubledUntil = checker.troubledUntil(key);
  if (troubledUntil >= startedAt - callTimeoutMs)
    deadline = Math.max(deadline, troubledUntil + inFlightMs) + RECOVERY_MS + settings.indexLagMs;
  return deadline + settings.skewMs + SLACK_MS;
}

/** When the platform stops polling: the plan's `maximum_polling_duration` after its first 202. */
function pollingLimitOf({ sim }: Checker, { id, key, startedAt, maximumPollingMs }: Observed): number {
  const accepted = sim.ledger.of(key).requests.filter(({ body }) => body?.operation === id);
  const acceptedAt = Math.min(...accepted.map(({ endedAt = 0 }) => endedAt));
  // The guard may notice a late 202 only after a tenth of the operation's age.
  return acceptedAt + Math.max(maximumPollingMs ?? Number.POSITIVE_INFINITY, (acceptedAt - startedAt) / 10);
}
