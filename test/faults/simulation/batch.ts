import type { Violation } from './checker/checker.ts';
import { type Coverage, Simulation } from './simulation.ts';

// A child process of main.ts: runs each range of seeds that it is sent.

export interface Batch {
  operations: number;
  failures: { seed: number; violation: Violation }[];
  coverage: [string, number][];
  cpuMs: number;
}

// The interpreter makes an error for each JSONPath, and deep stacks make that slow.
Error.stackTraceLimit = 1;

process.on('message', async ({ from, to }: { from: number; to: number }) => {
  const before = process.cpuUsage();
  const coverage: Coverage = new Map();
  const failures: Batch['failures'] = [];
  let operations = 0;
  for (let seed = from; seed <= to; seed++) {
    const report = await new Simulation(seed, { coverage }).run().catch((cause: unknown) => {
      throw new Error(`Seed ${seed} crashed the simulator.`, { cause });
    });
    operations += report.operations;
    if (report.violations[0]) failures.push({ seed, violation: report.violations[0] });
  }
  const { user, system } = process.cpuUsage(before);
  process.send?.({ operations, failures, coverage: [...coverage], cpuMs: (user + system) / 1000 } satisfies Batch);
});
