import type { Config, Policy } from '../../../functions/config/config.ts';
import { SECRET } from './checker/secrecy.ts';
import type { Traits } from './world/broker.ts';
import { MISHAPS, type Mishap } from './world/network.ts';
import { PROFILES, type Profile } from './world/platform.ts';
import { FAULTS, type Fault } from './world/process.ts';
import type { Random } from './world/random.ts';

export const BROKER = 'broker';

/** The seeds up to this one tell short stories, since `npm test` runs them all. */
export const SHORT_SEEDS = 300;

/** All that a seed decides before its run starts. */
export interface Settings {
  policy: Policy;
  traits: Traits;
  platforms: (Profile & { adopter: boolean })[];
  /** The chance of each fault at each point where it can strike. */
  faults: Partial<Record<Fault, number>>;
  mishaps: Mishap[];
  mishapRate: number;
  slowRate: number;
  duplicateRate: number;
  /** No two clocks differ by more than this. */
  skewMs: number;
  /** How late a sleep of the api ends. It also spares a run most of the reads of a waiting request. */
  timerLagMs: number;
  indexLagMs: number;
  pageItems: number;
  outages: ('table' | 'executions' | 'broker' | 'route' | 'pause')[];
  operator: boolean;
  /** How often a story may update, unbind and bind again. */
  maxRounds: number;
}

/** Each seed turns on only some kinds of fault, since with all of them at once few operations get far. */
export function pickSettings(seed: number, random: Random): Settings {
  const policy: Policy = {
    callTimeoutMs: random.pick([5000, 25_000, 90_000]),
    backoff: { minMs: random.pick([500, 4000, 10_000]), maxMs: random.pick([40_000, 90_000]) },
    retryForMs: random.pick([45_000, 150_000, 400_000]),
    poll: { minMs: random.pick([1000, 8000, 15_000]), maxMs: 60_000 },
    pollForMs: random.pick([60_000, 400_000]),
    settleForMs: random.pick([10_000, 30_000, 120_000]),
    cleanForMs: random.pick([150_000, 600_000]),
    keepForMs: random.pick([600_000, 86_400_000, 86_400_000]),
    replayWindowMs: 10_000,
    onDoubt: random.pick(['clean-and-retry', 'clean-and-retry', 'resend', 'clean-and-fail', 'hold']),
    cleanup: random.pick(['immediate', 'immediate', 'on-delete']),
    bindingsOnDeprovision: random.pick(['unbind-after', 'unbind-after', 'unbind-first', 'block']),
    bridgeAsync: random.chance(0.4),
  };
  const deleteOfRunning = random.pick(['stops', 'refuses', 'misses']);
  const traits: Traits = {
    repeatedCreate: policy.onDoubt === 'resend' ? 'idempotent' : random.pick(['idempotent', 'conflict', 'doubles']),
    async: random.pick(['never', 'sometimes', 'sometimes', 'required']),
    deleteOfRunning,
    // Nothing could find or stop the create of a broker that has both habits, once its 202 is lost.
    needsOperation: deleteOfRunning !== 'misses' && random.chance(0.3),
    retrievable: random.chance(0.6),
    absent: random.pick([410, 410, 404]),
    cascades: random.chance(0.5),
    jobFailureRate: random.pick([0, 0.1, 0.3]),
  };
  const first = random.between(0, PROFILES.length - 1);
  const second = (first + random.between(1, PROFILES.length - 1)) % PROFILES.length;
  const rate = random.pick([0, 0.002, 0.01, 0.03]);
  return {
    policy,
    traits,
    platforms: [first, second].map((index) => ({ ...(PROFILES[index] as Profile), adopter: index === first })),
    faults: Object.fromEntries(random.some(FAULTS, 0.6).map((fault) => [fault, rate])),
    mishaps: random.some(MISHAPS, 0.4),
    mishapRate: random.pick([0.05, 0.2, 0.4, 0.6]),
    slowRate: random.pick([0, 0, 0.6]),
    duplicateRate: random.pick([0, 0.1, 0.4]),
    skewMs: random.pick([0, 200, 3000]),
    timerLagMs: random.pick([0, 100, 400, 400, 900, 900, 900, 900, 900, 900]),
    indexLagMs: random.pick([0, 1000, 45_000]),
    pageItems: random.pick([1, 2, 100]),
    outages: random.some(['table', 'executions', 'broker', 'route', 'pause'] as const, 0.15),
    operator: random.chance(0.5),
    maxRounds: seed <= SHORT_SEEDS ? 0 : 3,
  };
}

export function configOf({ policy, platforms }: Settings): Config {
  const adopters = platforms.filter(({ adopter }) => adopter).map(({ name }) => name);
  return {
    platforms: platforms.map(({ name, answerWithinMs }) => ({
      name,
      credentials: [{ username: { literal: name }, password: { literal: SECRET } }],
      brokers: [BROKER],
      answerWithinMs,
    })),
    brokers: [{ name: BROKER, url: 'https://broker.invalid/', retrievable: false, adopters, policy, plans: [] }],
  };
}
