import { METHODS } from '../../../harness/presets.ts';
import type { Call, Request } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { putsSinceBound } from './once.ts';

/** Between the write of a sending mark and its call. */
const SLACK_MS = 1000;

/** No worse: a platform that was told 504 has moved on, so its request gets no new attempt. */
export function attemptFault(checker: Checker, call: Call): string | undefined {
  const { key, method, request, sentAt } = call;
  const { ledger, settings } = checker.sim;
  const operation = checker.table.operationOf(request);
  if (operation?.key !== key || operation.outcome || METHODS[operation.kind] !== method) return undefined;
  const { requests, acted } = ledger.of(key);
  // An operator's `retry` asks for more attempts.
  if ((acted.retry ?? 0) >= operation.startedAt) return undefined;
  // A repeat that still waits, or that got a 202, keeps the operation going.
  const copies = requests.filter(
    ({ kind, platform, endedAt = sentAt }) =>
      kind === operation.kind && platform === request?.platform && endedAt >= operation.startedAt,
  );
  const timedOut = ({ status, troubled, endedAt = sentAt }: Request): boolean =>
    status === 504 && !troubled && endedAt + settings.skewMs + SLACK_MS < sentAt;
  if (copies.length === 0 || !copies.every(timedOut)) return undefined;
  if (putsSinceBound(checker, call) && checker.excuse('repeatedForCredentials')) return undefined;
  // A worker may stall between its mark and its call.
  if (checker.workerTroubled(key) && checker.excuse('attemptAfterFault')) return undefined;
  if (ledger.predates(request) && checker.excuse('sentWithoutRecord')) return undefined;
  return `is a new attempt, though ${request?.id} was told 504`;
}

/** No worse: platforms retry a 5xx and take a polled `failed` as final, so a failure gets no first 202. */
export function acceptedFault(checker: Checker, request: Request): string | undefined {
  const { time, ledger } = checker.sim;
  const operation = checker.table.operations.get(request.body?.operation ?? '');
  if (operation?.outcome !== 'failed' || (operation.endedAt ?? time.now) >= time.now) return undefined;
  const { id, key, kind, startedAt } = operation;
  const others = ledger
    .of(key)
    .requests.filter((each) => each.kind === kind && (each.endedAt ?? startedAt) >= startedAt);
  if (others.some((other) => other !== request && other.body?.operation === id)) return undefined;
  if (ledger.predates(operation.request) && checker.excuse('answeredFromOldRecord')) return undefined;
  // A request that met a fault may have stored a 202 and not given it.
  const metFault = (other: Request): boolean =>
    other.endedAt === undefined ? checker.troubledUntil(key) >= other.startedAt : other.troubled === true;
  if (others.some(metFault) && checker.excuse('acceptedInFault')) return undefined;
  return `is the first 202 for ${id}, which has failed`;
}
