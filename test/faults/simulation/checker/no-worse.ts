import type { Call, Request } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { wasRestored } from './no-harm.ts';

const METHODS = { create: 'PUT', update: 'PATCH', delete: 'DELETE' };
/** Between the write of a sending mark and its call. */
const SLACK_MS = 1000;

/** No worse: a platform that was told 504 has moved on, so its request gets no new attempt. */
export function attemptFault(checker: Checker, { key, method, request, sentAt }: Call): string | undefined {
  const { ledger, settings } = checker.sim;
  const operation = checker.table.operationOf(request);
  if (operation?.key !== key || operation.outcome || METHODS[operation.kind] !== method) return undefined;
  const { requests, acted } = ledger.of(key);
  // A worker may stall between its mark and its call, and an operator's `retry` asks for more attempts.
  if (checker.workerTroubled(key) || (acted.retry ?? 0) >= operation.startedAt || ledger.predates(request))
    return undefined;
  // A repeat that still waits, or that got a 202, keeps the operation going.
  const copies = requests.filter(
    ({ kind, platform, endedAt = sentAt }) =>
      kind === operation.kind && platform === request?.platform && endedAt >= operation.startedAt,
  );
  const timedOut = ({ status, troubled, endedAt = sentAt }: Request): boolean =>
    status === 504 && !troubled && endedAt + settings.skewMs + SLACK_MS < sentAt;
  return copies.length > 0 && copies.every(timedOut)
    ? `is a new attempt, though ${request?.id} was told 504`
    : undefined;
}

/** No worse: platforms retry a 5xx and take a polled `failed` as final, so a failure gets no first 202. */
export function acceptedFault(checker: Checker, request: Request): string | undefined {
  const { time } = checker.sim;
  const operation = checker.table.operations.get(request.body?.operation ?? '');
  if (operation?.outcome !== 'failed' || (operation.endedAt ?? time.now) >= time.now) return undefined;
  const { outcome } = checker.records.get(request.key)?.operation ?? {};
  if (!outcome && wasRestored(checker, request.key))
    return checker.excuse('an answer from a restored record', undefined);
  return checker.mayHaveAccepted(operation, request)
    ? undefined
    : `is the first 202 for ${operation.id}, which has failed`;
}
