import { PROFILES, type Profile } from '../../behaviour/platforms/profiles.ts';
import { Random } from '../simulation/world/random.ts';
import { PLOTS, type PlotName } from './plots.ts';
import { type Fault, pickFaults } from './world/faults.ts';
import { type Habits, pickHabits } from './world/habits.ts';

/** All that a seed decides. Both plays get the same story, and neither draws anything for the broker or the user. */
export interface Story {
  seed: number;
  profile: Profile;
  plot: PlotName;
  habits: Habits;
  /** One after another, from the moment that the user takes the plot's main step. */
  faults: Fault[];
  /** How long the user takes to react to a failure. */
  reactsInMs: number;
  /** The user's bindings are service keys. */
  keys: boolean;
  /** The instance that the plot starts with was made before the guard came. */
  older: boolean;
}

export function storyOf(seed: number): Story {
  const random = new Random(seed);
  const profile = PROFILES[seed % PROFILES.length] as Profile;
  const fitting = Object.entries(PLOTS).filter(([, { fits }]) => fits?.(profile) ?? true);
  const [plot, { needs, faulty }] = random.pick(fitting.flatMap((entry) => Array(entry[1].weight).fill(entry)));
  const habits: Habits = { ...pickHabits(random), ...needs };
  const faults = random.chance(faulty) ? pickFaults(random) : [];
  return {
    seed,
    profile,
    plot,
    habits,
    faults,
    reactsInMs: random.span(15_000, 200_000),
    keys: random.chance(0.3),
    older: random.chance(0.5),
  };
}
