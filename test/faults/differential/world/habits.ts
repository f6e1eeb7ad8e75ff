import type { Random } from '../../simulation/world/random.ts';

/** How a broker behaves when nothing is wrong with it. */
export interface Habits {
  /** What it answers with 202, where the caller allows that. */
  async: 'never' | 'instances' | 'all';
  jobMs: number;
  retrievable: boolean;
  /** A PUT for an id that it has. A DELETE finds only the latest of the doubles. */
  repeatedCreate: 'idempotent' | 'conflict' | 'doubles';
  deleteOfRunning: 'stops' | 'refuses';
  /** How a finished delete polls. */
  finishedDelete: 410 | 200;
  /** Its answer to bad parameters, or to the delete of a full bucket. `failed` needs a job, and is a 500 without. */
  refusesWith: 500 | 400 | 'failed';
  /** A create that fails with a 500 or in its job leaves something behind. */
  leavesRemains: boolean;
  /** Its reason comes after 1,600 characters of a tool's output. */
  wordy: boolean;
  /** It is registered with `?region=eu`, and looks in another region without that. */
  regional: boolean;
  maximumPollingSeconds?: number;
}

export function pickHabits(random: Random): Habits {
  return {
    async: random.pick(['never', 'never', 'instances', 'all']),
    jobMs: random.span(2000, 30_000),
    retrievable: random.chance(0.5),
    repeatedCreate: random.pick(['idempotent', 'idempotent', 'conflict', 'doubles']),
    deleteOfRunning: random.pick(['stops', 'refuses']),
    finishedDelete: random.pick([410, 200]),
    refusesWith: random.pick([500, 500, 500, 400, 'failed']),
    leavesRemains: random.chance(0.5),
    wordy: random.chance(0.15),
    regional: random.chance(0.05),
    maximumPollingSeconds: random.chance(0.15) ? random.pick([120, 180]) : undefined,
  };
}
