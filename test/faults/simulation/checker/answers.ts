import { instanceOf, isBinding, type Request } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { dialectFault } from './dialect.ts';
import { acceptedFault } from './no-worse.ts';
import { causeFault, credentialsFault, successFault } from './truth.ts';

/** Holds one answer to the promises, and notes what its platform now knows. */
export function judgeAnswer(checker: Checker, request: Request, headers: Headers): void {
  const { id, kind, key, status = 0, about, body } = request;
  const { time, settings } = checker.sim;
  const polled = about?.body?.operation ?? '';
  if (about && status === 403 && checker.records.get(instanceOf(key))?.owner !== request.platform) {
    checker.excuse("a poll under another platform's instance", undefined);
    return;
  }
  // The poll of an operation that has expired may be the broker's to answer, with a 410 for instance.
  const kept = !about || checker.table.isKept(key, polled);
  const wrong = kept && dialectFault(checker, request, headers);
  if (wrong) checker.violate('One dialect', key, `the answer to ${id} ${wrong}`);
  const waitMs = settings.platforms.find(({ name }) => name === request.platform)?.answerWithinMs ?? 0;
  if (!request.troubled && time.now > request.startedAt + waitMs + settings.skewMs + 2000)
    checker.violate('An end', key, `${id} was answered after answerWithin`);
  const needless = status === 202 && acceptedFault(checker, request);
  if (needless) checker.violate('No worse', key, `the answer to ${id} ${needless}`);

  if (about && body?.state === 'failed') {
    if (!checker.toldFailedAt.has(polled)) checker.toldFailedAt.set(polled, time.now);
    const fault = kept && causeFault(checker, request);
    if (fault) checker.violate('Truth', key, `the failure that ${id} was told ${fault}`);
  }
  const done = status === 200 || status === 201 || (status === 410 && kind === 'delete');
  if (about ? body?.state === 'succeeded' : done) toldSuccess(checker, about ?? request, request);
}

function toldSuccess(checker: Checker, change: Request, answer: Request): void {
  const { kind, key } = change;
  const fault = kind === 'fetch' ? credentialsFault(checker, answer) : successFault(checker, change, answer);
  if (fault) checker.violate('Truth', key, `${answer.id} was told that the ${kind} of ${key} succeeded, but ${fault}`);
  if (kind === 'delete') return;
  // Whoever fetches, updates or binds a thing uses it.
  const used = kind === 'create' ? (isBinding(key) ? [instanceOf(key)] : []) : [key];
  for (const thing of used.flatMap((each) => checker.sim.ledger.present(each))) {
    const { endedAt = change.startedAt, outcome } = checker.table.operationOf(thing.madeBy) ?? {};
    thing.inUse ||= thing.state === 'ready' && endedAt < change.startedAt && outcome === 'succeeded';
  }
  if (kind !== 'fetch') for (const each of [key, instanceOf(key)]) checker.seen(each);
}
