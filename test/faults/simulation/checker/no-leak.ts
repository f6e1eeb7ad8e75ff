import { instanceOf, isBinding, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';

/** No leak: once all work has ended, why a thing that the broker still has is a leak, if it is one. */
export function leakFault(checker: Checker, thing: Thing, listed: Set<string>): string | undefined {
  const { ledger } = checker.sim;
  const { key, madeBy } = thing;
  const { requests, calls } = ledger.of(key);
  if (!madeBy || listed.has(key)) return undefined;

  if (isBinding(key) && checker.wasDeprovisioned(instanceOf(key))) {
    const last = calls.at(-1)?.exchange;
    const rejected = calls.at(-1)?.method === 'DELETE' && last?.kind === 'answered' && [400, 422].includes(last.status);
    if (rejected) return checker.excuse('a rejected unbind after the deprovision', undefined);
  }
  if (checker.records.get(key)?.standing !== 'ready') return 'the guard neither serves it nor lists it as leaked';
  if (thing.inUse) return undefined;
  if (checker.records.get(key)?.adopted) return checker.excuse('a PUT for an adopted resource', undefined);
  if (thing.state !== 'ready') return 'the guard serves it, though the broker never finished it';
  // Its platform could have learnt of it: it had an operation to poll, or the answer that told of it was lost.
  const family = [...ledger.requests.values()].filter((request) => instanceOf(request.key) === instanceOf(key));
  const since = family.filter(
    ({ endedAt = 0, platform }) => platform === madeBy.platform && endedAt >= madeBy.startedAt,
  );
  if (since.some((request) => requests.includes(request) && request.kind === 'create' && request.status === 202))
    return undefined;
  const uses = since.filter(
    (request) => request.kind !== 'delete' && (request.key === key || request.key.startsWith(`${key}/`)),
  );
  const claimed = uses.some(
    ({ troubled, kind, key: used, status }) => troubled || kind !== 'create' || used !== key || status === 422,
  );
  return claimed ? undefined : 'its platform was told only of failure, and never used it';
}
