import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import type { Batch } from './batch.ts';
import { describeCoverage, describeRun } from './report.ts';
import { type Coverage, Simulation } from './simulation.ts';

const BATCH_SEEDS = 50;

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    operations: { type: 'string', default: '100000' },
    jobs: { type: 'string', default: String(availableParallelism()) },
    'keep-going': { type: 'boolean', default: false },
  },
});

function whole(name: 'seed' | 'from' | 'operations' | 'jobs'): number {
  if (/^[1-9]\d*$/.test(values[name] ?? '')) return Number(values[name]);
  console.error(`--${name} takes a whole number above 0.`);
  return process.exit(2);
}

async function explore(from: number, wanted: number, jobs: number): Promise<boolean> {
  const coverage: Coverage = new Map();
  const failed: number[] = [];
  let [next, operations, cpuMs] = [from, 0, 0];

  const job = async (): Promise<void> => {
    const child = fork(new URL('batch.ts', import.meta.url), {
      execArgv: [...process.execArgv, '--max-semi-space-size=32'],
    });
    child.on('exit', (code) => code === 0 || process.exit(1));
    while (operations < wanted && (failed.length === 0 || values['keep-going'])) {
      const to = next + BATCH_SEEDS - 1;
      child.send({ from: next, to });
      next = to + 1;
      const [batch] = (await once(child, 'message')) as [Batch];
      operations += batch.operations;
      cpuMs += batch.cpuMs;
      for (const [name, count] of batch.coverage) coverage.set(name, (coverage.get(name) ?? 0) + count);
      for (const { seed, violation } of batch.failures) {
        failed.push(seed);
        console.log(`Seed ${seed} breaks ${violation.promise}: ${violation.text}.`);
      }
      if (to % 500 < BATCH_SEEDS) console.error(`${operations} operations so far`);
    }
    child.disconnect();
  };
  await Promise.all(Array.from({ length: jobs }, job));

  if (failed.length > 0 && !values['keep-going']) return replay(Math.min(...failed)).then(() => false);
  const verdict = failed.length === 0 ? 'no violation' : `${failed.length} seeds with a violation`;
  console.log(describeCoverage(coverage));
  console.log(
    `\nSeeds ${from} to ${next - 1}: ${operations} operations, ${verdict}, ${Math.round(cpuMs / 1000)} s of CPU.`,
  );
  return failed.length === 0;
}

async function replay(seed: number): Promise<boolean> {
  const sim = new Simulation(seed, { trace: true });
  const report = await sim.run();
  console.log(describeRun(seed, sim.settings, report));
  return report.violations.length === 0;
}

const kept = await (values.seed === undefined
  ? explore(whole('from'), whole('operations'), whole('jobs'))
  : replay(whole('seed')));
process.exitCode = kept ? 0 : 1;
