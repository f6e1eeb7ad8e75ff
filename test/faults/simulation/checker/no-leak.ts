import { instanceOf, isBinding, statusOf, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { unheardEnd } from './unheard.ts';

/** No leak: what is wrong with one id once all work has ended. `listed` is the list of leaks. */
export function* leakFaults(checker: Checker, key: string, listed: Set<string>): Generator<string> {
  const { records, sim } = checker;
  const unheard = unheardEnd(checker, key);
  for (const thing of sim.ledger.present(key)) {
    const fault = unheard ? `${unheard} unheard, but it is on no list` : leakFault(checker, thing, listed);
    if (fault) yield `the broker has ${key} #${thing.serial}, and ${fault}`;
  }
  if (sim.ledger.forgottenAt.has(instanceOf(key))) return;
  if (records.get(key)?.standing === 'ready' && records.get(instanceOf(key))?.standing === 'deleted')
    yield `${key} is ready, and its instance is deleted`;
}

/** An instance that is leaked because the broker remembers its id. Judged only where nothing else speaks of an older one. */
export function isFalseLeak(checker: Checker, key: string): boolean {
  const { ledger } = checker.sim;
  if (checker.records.get(key)?.leak?.reason !== 'MayBeOlder' || ledger.forgottenAt.has(key)) return false;
  const { calls, fetches, requests, acted } = ledger.of(key);
  const signs = [...calls.filter(({ method }) => method === 'PUT'), ...fetches].filter((call) =>
    [200, 409].includes(statusOf(call) ?? 0),
  );
  const onlyCreated = requests.every(({ kind }) => kind === 'create' || kind === 'poll') && !acted.abandon;
  const neverOlder = ledger.of(key).things.every(({ madeBy }) => madeBy);
  return onlyCreated && neverOlder && signs.length > 0 && signs.every(({ remembered }) => remembered);
}

/** Why a thing that the broker still has is a leak, if it is one. */
function leakFault(checker: Checker, thing: Thing, listed: Set<string>): string | undefined {
  const { ledger } = checker.sim;
  const { key, madeBy } = thing;
  const { requests, calls } = ledger.of(key);
  if (!madeBy || listed.has(key)) return undefined;
  if (checker.records.get(key)?.review?.reason === 'mayBeTwo') return undefined;
  if (ledger.isOlder(thing)) return checker.excuse('made before a restore or a new name', undefined);

  if (isBinding(key) && checker.wasDeprovisioned(instanceOf(key))) {
    const last = calls.at(-1)?.exchange;
    const rejected = calls.at(-1)?.method === 'DELETE' && last?.kind === 'answered' && [400, 422].includes(last.status);
    if (rejected) return checker.excuse('a rejected unbind after the deprovision', undefined);
  }
  if (checker.records.get(key)?.standing !== 'ready') return 'the guard neither serves it nor lists it as leaked';
  if (thing.inUse) return undefined;
  if (ledger.present(key).length > 1 && thing !== ledger.present(key).at(-1)) return 'the guard serves another';
  if (checker.records.get(key)?.adopted) return checker.excuse('a PUT for an adopted resource', undefined);
  if (checker.sim.settings.policy.onDoubt === 'resend' && checker.table.operationOf(madeBy)?.beganOn === 'ready')
    return checker.excuse('a PUT for a ready resource under resend', undefined);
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
