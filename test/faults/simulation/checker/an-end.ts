import { isBinding } from '../ledger.ts';
import type { Checker, Observed } from './checker.ts';

/** The sweeper's minute, its two minutes of patience with a running execution, and a task's retries. */
const RECOVERY_MS = 60_000 + 120_000 + 63_000;
/** Whole-second waits and the hops between services. */
const SLACK_MS = 5000;

/** An end: the last moment at which an operation may still be running. */
export function deadlineOf(checker: Checker, { key, kind, startedAt }: Observed): number {
  const { ledger, settings } = checker.sim;
  const { retryForMs, callTimeoutMs, pollForMs, onDoubt } = settings.policy;
  const { calls, acted } = ledger.of(key);
  const from = Math.max(startedAt, acted.retry ?? 0);
  // A call may be in flight at the deadline, and after a silent one the guard polls and fetches.
  const inFlightMs = Math.max(callTimeoutMs, 2 * Math.min(callTimeoutMs, 30_000));
  let deadline = from + retryForMs + inFlightMs;
  if (onDoubt === 'hold' && kind === 'create') deadline = Math.max(deadline, from + pollForMs);
  if (calls.some(({ status }) => status === 202)) {
    deadline += pollForMs + inFlightMs;
    if (kind === 'create' && isBinding(key)) deadline += retryForMs;
  }
  const troubledUntil = checker.troubledUntil(key);
  if (troubledUntil >= startedAt - callTimeoutMs)
    deadline = Math.max(deadline, troubledUntil + inFlightMs) + RECOVERY_MS + settings.indexLagMs;
  return deadline + settings.skewMs + SLACK_MS;
}
