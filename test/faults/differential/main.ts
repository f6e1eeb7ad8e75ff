import { parseArgs } from 'node:util';
import { compare } from './compare.ts';
import { describeComparison, describeLosses, describeTotals, type Summary } from './report.ts';
import { storyOf } from './story.ts';

// The interpreter makes an error for each JSONPath, and deep stacks make that slow.
Error.stackTraceLimit = 1;

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    stories: { type: 'string', default: '10000' },
  },
});

function whole(name: keyof typeof values): number {
  if (/^[1-9]\d*$/.test(values[name] ?? '')) return Number(values[name]);
  console.error(`--${name} takes a whole number above 0.`);
  return process.exit(2);
}

async function explore(from: number, stories: number): Promise<boolean> {
  const summaries: Summary[] = [];
  for (let seed = from; seed < from + stories; seed++) {
    const { direct, guarded, ...summary } = await compare(storyOf(seed)).catch((cause: unknown) => {
      throw new Error(`Seed ${seed} crashed the check.`, { cause });
    });
    if (summaries.push(summary) % 1000 === 0) console.error(`${summaries.length} stories so far`);
  }
  const worse = summaries.find(({ verdict }) => verdict === 'worse');
  if (worse) await replay(worse.story.seed);
  const { user, system } = process.cpuUsage();
  console.log(`\n${describeLosses(summaries)}\n\n${describeTotals(summaries)}`);
  console.log(`\nSeeds ${from} to ${from + stories - 1}: ${Math.round((user + system) / 1e6)} s of CPU.`);
  return !worse;
}

async function replay(seed: number): Promise<boolean> {
  const comparison = await compare(storyOf(seed), { trace: true });
  console.log(describeComparison(comparison));
  return comparison.verdict !== 'worse';
}

const passed = await (values.seed === undefined ? explore(whole('from'), whole('stories')) : replay(whole('seed')));
process.exitCode = passed ? 0 : 1;
