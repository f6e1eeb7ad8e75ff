import { type Call, instanceOf, isBinding, statusOf, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';

/**
 * The one way to lose what is older than the guard: an instance that was never imported and that no fetch showed, whose
 * PUT got neither 200 nor 409, is taken for the guard's own. So is what lies under it.
 */
export function passesForNew(checker: Checker, thing: Thing): boolean {
  const { ledger, settings } = checker.sim;
  if (thing.madeBy) return false;
  if (isBinding(thing.key)) {
    const [instance] = ledger.of(instanceOf(thing.key)).things;
    const underNew = thing.orphaned || (instance !== undefined && passesForNew(checker, instance));
    return underNew && wasPutBlindly(checker, thing.key);
  }
  const { fetches } = ledger.of(thing.key);
  // Many brokers answer the fetch of an id that they lack with an error, so the guard goes on after one.
  // So it does after two pages of 404 with a catalog between them, which a broker without the route gives too.
  const pages = fetches.filter((call) => statusOf(call) === 404 && call.exchange.body?.startsWith('<'));
  const unshown = !settings.traits.retrievable || fetches.some(isOwnError) || pages.length > 1;
  return unshown && wasPutBlindly(checker, thing.key);
}

/** Whether a PUT came before any sign that the id is taken, and its own answer gave none that the guard surely heard. */
function wasPutBlindly(checker: Checker, key: string): boolean {
  const { requests, calls, fetches } = checker.sim.ledger.of(key);
  const shownAt = firstShownAt(checker, key);
  const blind = requests.filter(({ kind, startedAt }) => kind === 'create' && startedAt <= shownAt);
  const saysNothing = (call: Call): boolean => {
    const status = statusOf(call) ?? 500;
    return call.exchange?.kind !== 'unsent' && (status >= 500 || status === 202);
  };
  const puts = calls.filter(({ request }) => request && blind.includes(request));
  // A PUT that only a router answered is in no ledger, and its worker may have died before it stored that answer.
  const routeless =
    blind.length > 0 && fetches.some(({ exchange }) => exchange?.status === 404 && exchange.body === '');
  return (puts.length > 0 || routeless) && (checker.workerTroubled(key) || puts.some(saysNothing));
}

function firstShownAt(checker: Checker, key: string): number {
  const { calls, fetches } = checker.sim.ledger.of(key);
  const signs = [
    ...calls.filter((call) => call.method === 'PUT' && [200, 409].includes(statusOf(call) ?? 0)),
    ...fetches.filter((call) => statusOf(call) === 200),
  ];
  // A process that met a fault may never have stored what it heard.
  const stored = checker.troubledUntil(key) === 0 ? signs : [];
  // What a request's own call shows counts for that request too.
  const times = stored.map(({ request, sentAt }) => (request?.kind === 'create' ? request.startedAt - 1 : sentAt));
  return Math.min(checker.seenAt.get(key) ?? Number.POSITIVE_INFINITY, ...times);
}

function isOwnError(call: Call): boolean {
  const { exchange } = call;
  return exchange?.kind === 'answered' && exchange.status >= 400 && !exchange.body?.startsWith('<');
}
