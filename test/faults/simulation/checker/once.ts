import { type Call, isBinding, statusOf } from '../ledger.ts';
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

/** Whether this PUT has just made a second copy. No leak checks that a copy that is excused ends up on a list. */
export function isDouble(checker: Checker, call: Call): boolean {
  if (checker.sim.ledger.present(call.key).length < 2) return false;
  if (checker.isPatient(call.request) && checker.table.operationOf(call.request)?.beganOn === 'leaked')
    return checker.excuse("a second copy by a patient platform's PUT over a leak", false);
  return putsSinceBound(checker, call) ? checker.excuse('a second binding by the repeated PUT', false) : true;
}

/** If the broker has finished this request's asynchronous bind, and nothing has deleted that since: the PUTs after it. */
function putsSinceBound({ sim }: Checker, call: Call): Call[] | undefined {
  const calls = sim.ledger.of(call.key).calls.filter((other) => other !== call);
  const bound = calls.findLastIndex(
    ({ method, request, job }) => method === 'PUT' && request === call.request && job?.state === 'succeeded',
  );
  const since = calls.slice(bound + 1);
  return isBinding(call.key) && bound >= 0 && since.every(({ method }) => method === 'PUT') ? since : undefined;
}

/** Any other answer may come from a broker that has acted on the call. */
const wasTurnedAway = (call: Call): boolean =>
  call.exchange?.kind === 'unsent' || [401, 404, 422, 429].includes(statusOf(call) ?? 0);

function repeatedCreate(checker: Checker, call: Call): string | undefined {
  const { ledger, settings } = checker.sim;
  // Under `resend` the broker takes any PUT twice.
  const resend = settings.policy.onDoubt === 'resend';
  const repeats = resend || ledger.predates(call.request) ? undefined : putsSinceBound(checker, call);
  const mayBeOld = ledger.present(call.key).some((thing) => ledger.isOlder(thing));
  if (repeats && !mayBeOld && !repeats.every(wasTurnedAway)) return 'is a second repeat for the credentials';
  const made = ledger.present(call.key).find((thing) => !ledger.isOlder(thing) && thing.inUse);
  if (!made || deletesOf(checker, made, call.sentAt).length > 0) return undefined;
  if (resend && call.tag !== made.tag) return checker.excuse('a different PUT under resend', undefined);
  return `came though its platform already has #${made.serial}`;
}

function repeatedUpdate(checker: Checker, call: Call): string | undefined {
  const { ledger, settings } = checker.sim;
  const { calls, requests } = ledger.of(call.key);
  const applied = calls.findLast(({ tag, appliedAt }) => tag === call.tag && appliedAt !== undefined);
  if (!applied?.appliedAt || ledger.predates(applied.request)) return undefined;
  if (applied.request === call.request) {
    if (settings.policy.onDoubt === 'resend') return undefined;
    // Such a platform sends an update again after a 5xx or silence, and after a 202 the guard does so in its place.
    const standsIn =
      checker.isPatient(call.request) && checker.mayHaveAccepted(checker.table.operationOf(call.request));
    const heard = (statusOf(applied) ?? 500) < 300 && !applied.garbled;
    if (standsIn && (!heard || checker.workerTroubled(call.key)))
      return checker.excuse('an update in doubt sent again for a patient platform', undefined);
    return 'repeats an update that was applied';
  }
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
  if (second?.beganOn === 'leaked' || checker.records.get(key)?.standing === 'leaked') return undefined;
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
