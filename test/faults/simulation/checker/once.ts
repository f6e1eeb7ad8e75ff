import type { Call, Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { deletesOf } from './no-harm.ts';

/** Once: what is wrong with a changing call that has just reached the broker, if anything. */
export function repeatFault(checker: Checker, call: Call): string | undefined {
  const { calls } = checker.sim.ledger.of(call.key);
  const open = calls.find((earlier) => earlier.open);
  if (open) return `came while the broker was working on a ${open.method}`;
  if (call.method === 'PUT') return repeatedCreate(checker, call);
  return call.method === 'PATCH' ? repeatedUpdate(checker, call) : repeatedDelete(checker, call);
}

export function isDouble(checker: Checker, thing: Thing): boolean {
  return checker.sim.ledger.present(thing.key).length > 1;
}

function repeatedCreate(checker: Checker, call: Call): string | undefined {
  const { ledger } = checker.sim;
  const made = ledger.present(call.key).find((thing) => !ledger.isOlder(thing) && thing.inUse);
  if (!made || deletesOf(checker, made, call.sentAt).length > 0) return undefined;
  return `came though its platform already has #${made.serial}`;
}

function repeatedUpdate(checker: Checker, call: Call): string | undefined {
  const { ledger, settings } = checker.sim;
  const { calls, requests } = ledger.of(call.key);
  const applied = calls.findLast(({ tag, appliedAt }) => tag === call.tag && appliedAt !== undefined);
  if (!applied?.appliedAt || ledger.predates(applied.request)) return undefined;
  if (applied.request === call.request)
    return settings.policy.onDoubt === 'resend' ? undefined : 'repeats an update that was applied';
  if (applied.request?.identity !== call.request?.identity) return undefined;
  // A copy is a new update if the first one failed, is no longer the latest, or is past `replayWindow`.
  const first = checker.table.operationOf(applied.request);
  const second = checker.table.operationOf(call.request);
  if (!first || !second || (first.outcome && first.outcome !== 'succeeded')) return undefined;
  const between = requests.map((request) => checker.table.operationOf(request)?.startedAt ?? 0);
  if (between.some((startedAt) => startedAt > first.startedAt && startedAt < second.startedAt)) return undefined;
  const recent = second.startedAt < applied.appliedAt + settings.policy.replayWindowMs - settings.skewMs;
  return recent ? `repeats the update of ${applied.request?.id} within replayWindow` : undefined;
}

function repeatedDelete(checker: Checker, { key, request }: Call): string | undefined {
  const { ledger, settings, time } = checker.sim;
  const { requests, acted } = ledger.of(key);
  if (request?.kind !== 'delete' || request.key !== key || acted.abandon) return undefined;
  const second = checker.table.operationOf(request);
  // The DELETE of a leaked resource is a new delete, whatever came before.
  if (second?.ofLeak || checker.records.get(key)?.standing === 'leaked') return undefined;
  const first = requests
    .map((other) => checker.table.operationOf(other))
    .filter((other) => other !== undefined && second !== undefined && other.startedAt < second.startedAt)
    .sort((a, b) => (a?.startedAt ?? 0) - (b?.startedAt ?? 0))
    .at(-1);
  if (first?.request?.kind !== 'delete' || first.request.platform !== request.platform) return undefined;
  if (ledger.predates(first.request)) return undefined;
  if (
    (first.outcome ?? 'succeeded') !== 'succeeded' ||
    time.now > first.startedAt + settings.policy.keepForMs - settings.skewMs
  )
    return undefined;
  return `repeats the delete of ${first.request.id}`;
}
