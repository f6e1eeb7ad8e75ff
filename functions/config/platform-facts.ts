import type { Platform } from './config.ts';

/** The two things that the guard must know of a platform. */
export interface PlatformFacts {
  /** Each create has an id that was never used before, so whatever the broker holds under it is that create's. */
  freshIds: boolean;
  triesAgain: TriesAgain;
}

/** Whether it repeats a request that failed. */
type TriesAgain =
  | 'yes'
  /** Yes, but after a 5xx or a polled `failed` it first deletes the id, even that of a database in use. */
  | 'afterDeleting'
  /** Only if its connection broke. */
  | 'afterReset'
  | 'onceAfterReset'
  | 'no'
  | 'unknown';

/** What a request shows of who sent it. */
export interface Marks {
  /** In lower case. */
  headers: Record<string, string | undefined>;
  /** The body's `context.platform`. */
  context?: string;
  action: 'provision' | 'bind' | 'other';
}

type Row = (kind: Platform['kind'], marks: Marks) => PlatformFacts | false;

const SERVICE_CATALOG: Record<Marks['action'], TriesAgain> = {
  provision: 'afterDeleting',
  bind: 'afterReset',
  other: 'yes',
};

/** The first row that fits counts. Service Manager passes on other platforms' requests, and so comes after them. */
const DEFAULTS: Row[] = [
  (kind) => kind === 'korifi' && { freshIds: false, triesAgain: 'yes' },
  (kind, marks) =>
    (kind === 'service-catalog' || isFromKubernetes(marks)) && {
      freshIds: false,
      triesAgain: SERVICE_CATALOG[marks.action],
    },
  // Cloud Controller's HTTP client takes any broken connection for a stale one.
  (_, { headers }) => !!headers['x-api-info-location'] && { freshIds: true, triesAgain: 'onceAfterReset' },
  (_, { context }) => context === 'service-manager' && { freshIds: true, triesAgain: 'no' },
  // eden makes up the id of each instance, but its user may name a binding's.
  (kind, { action }) => kind === 'eden' && { freshIds: action !== 'bind', triesAgain: 'no' },
  // Korifi serves Cloud Foundry's API, and its requests have no mark at all.
  (kind) => (kind === 'cloud-foundry' || kind === 'service-manager') && { freshIds: false, triesAgain: 'no' },
];

export function factsOf(platform: Pick<Platform, 'kind' | 'freshIds' | 'triesAgain'>, marks: Marks): PlatformFacts {
  const { kind, freshIds, triesAgain } = platform;
  const row = DEFAULTS.map((fits) => fits(kind, marks)).find(Boolean) || { freshIds: false, triesAgain: 'unknown' };
  const repeats = alwaysRepeats(row) ? row.triesAgain : 'yes';
  return {
    freshIds: freshIds ?? row.freshIds,
    triesAgain: triesAgain === undefined ? row.triesAgain : triesAgain ? repeats : 'no',
  };
}

/** Whether its platform makes the next attempt itself, whatever became of this one. */
export function alwaysRepeats({ triesAgain }: PlatformFacts): boolean {
  return triesAgain === 'yes' || triesAgain === 'afterDeleting';
}

/** Korifi and service-catalog. They poll for as long as it takes, and the guard makes them no promise of its own. */
export function isController(facts: PlatformFacts): boolean {
  return alwaysRepeats(facts) || facts.triesAgain === 'afterReset';
}

/** Whether the guard repeats a failed request in the place of its platform, which would give up. */
export function givesUp(facts: PlatformFacts): boolean {
  return !alwaysRepeats(facts) && facts.triesAgain !== 'unknown';
}

/** A DELETE has no `context`, but the identity of its user begins with the platform's name. */
function isFromKubernetes({ context, headers }: Marks): boolean {
  return (context ?? headers['x-broker-api-originating-identity']?.split(' ')[0]) === 'kubernetes';
}
