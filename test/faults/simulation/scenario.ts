import { expect } from 'vitest';
import type { Policy } from '../../../functions/config/config.ts';
import { describeRun } from './report.ts';
import type { Settings } from './settings.ts';
import { type Options, Simulation } from './simulation.ts';
import type { Platform, Profile } from './world/platform.ts';
import type { Traits } from './world/traits.ts';

const POLICY: Policy = {
  callTimeoutMs: 20_000,
  backoff: { minMs: 1000, maxMs: 20_000 },
  retryForMs: 300_000,
  patientRetryForMs: 300_000,
  errorAttempts: 3,
  poll: { minMs: 1000, maxMs: 30_000 },
  pollForMs: 600_000,
  settleForMs: 30_000,
  cleanForMs: 600_000,
  keepForMs: 86_400_000,
  replayWindowMs: 10_000,
  onDoubt: 'clean-and-retry',
  cleanup: 'immediate',
  bindingsOnDeprovision: 'unbind-after',
  bridgeAsync: false,
};

const TRAITS: Traits = {
  repeatedCreate: 'idempotent',
  async: 'never',
  deleteOfRunning: 'stops',
  needsOperation: false,
  retrievable: false,
  absent: 410,
  cascades: false,
  jobFailureRate: 0,
};

export interface Stage extends Omit<Options, 'settings'> {
  policy?: Partial<Policy>;
  capacity?: Partial<Settings['capacity']>;
  traits?: Partial<Traits>;
  upheaval?: Settings['upheaval'];
  /** The adopter's. */
  kind?: Profile['kind'];
}

export type Play = (sim: Simulation, adopter: Platform, other: Platform) => Promise<void>;

/** A world in which nothing goes wrong but what `sim.script` says. */
export async function runScenario({ policy, capacity, traits, upheaval, kind, ...options }: Stage, play: Play) {
  const profile = { answerWithinMs: 50_000, async: 'all', patience: 40 } as const;
  const settings: Settings = {
    policy: { ...POLICY, ...policy },
    capacity: { ownCalls: 4, ownJobs: 20, ...capacity },
    traits: { ...TRAITS, ...traits },
    platforms: [
      { ...profile, name: 'adopter', kind, adopter: true },
      { ...profile, name: 'other', adopter: false },
    ],
    faults: {},
    mishaps: [],
    mishapRate: 0,
    slowRate: 0,
    duplicateRate: 0,
    skewMs: 0,
    timerLagMs: 0,
    indexLagMs: 0,
    pageItems: 100,
    outages: [],
    operator: false,
    upheaval,
    olderRate: 0,
    unpolledRate: 0,
    maxRounds: 0,
  };
  const sim = new Simulation(0, { trace: true, ...options, settings });
  const report = await sim.run(() => play(sim, ...(sim.platforms as [Platform, Platform])));
  return { sim, report };
}

/** Fails with the trace on a violation, and also if the run never came to a scripted fault. */
export async function scenario(stage: Stage, play: Play): Promise<Simulation> {
  const { sim, report } = await runScenario(stage, play);
  if (report.violations.length > 0) expect.fail(describeRun(undefined, sim.settings, report));
  const { mishaps = {}, faults = [], jobsMs = [] } = sim.script;
  expect([...Object.values(mishaps).flat(), ...faults, ...jobsMs]).toEqual([]);
  return sim;
}
