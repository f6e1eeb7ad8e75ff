import { PROFILES } from '../../behaviour/platforms/profiles.ts';
import type { Comparison } from './compare.ts';
import type { Story } from './story.ts';

/** What is kept of a comparison in a long run. */
export type Summary = Omit<Comparison, 'direct' | 'guarded'>;

const VERDICTS = ['better', 'same', 'excepted', 'worse'] as const;
const SEEDS_SHOWN = 4;

export function describeComparison({ story, verdict, losses, exception, direct, guarded }: Comparison): string {
  return [
    `Seed ${story.seed}: ${story.profile.name}, ${story.plot}.`,
    `Broker: ${Object.entries(story.habits)
      .flatMap(([habit, value]) => (value === undefined ? [] : `${habit} ${value}`))
      .join(', ')}.`,
    `Faults: ${describeFaults(story)}.`,
    '\nDirect',
    ...direct.trace,
    '\nThrough the guard',
    ...guarded.trace,
    `\nThrough the guard: ${verdict}${exception ? ` (${exception})` : ''}.`,
    ...losses.map(({ text }) => `  ${text}`),
  ].join('\n');
}

export function describeTotals(summaries: Summary[]): string {
  const row = (name: string, cells: unknown[]) =>
    name.padEnd(16) + cells.map((cell) => String(cell).padStart(10)).join('');
  const counts = (among: Summary[]) => VERDICTS.map((each) => among.filter(({ verdict }) => verdict === each).length);
  return [
    row('', [...VERDICTS]),
    ...PROFILES.map((profile) => row(profile.name, counts(summaries.filter(({ story }) => story.profile === profile)))),
    row('all', counts(summaries)),
  ].join('\n');
}

/** The stories that went worse, in groups that are likely to have one cause, the largest first. */
export function describeLosses(summaries: Summary[]): string {
  const groups = new Map<string, Story[]>();
  for (const { story, losses, exception } of summaries.filter(({ losses }) => losses.length > 0)) {
    const kinds = [...new Set(losses.map(({ kind }) => kind))].join(', ');
    const name = exception ? `excepted: ${exception}` : `${kinds}: ${story.profile.name}, ${story.plot}`;
    groups.set(name, [...(groups.get(name) ?? []), story]);
  }
  const simplest = (stories: Story[]) =>
    stories.toSorted((a, b) => a.faults.length - b.faults.length).slice(0, SEEDS_SHOWN);
  return [...groups]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(
      ([name, stories]) =>
        `${String(stories.length).padStart(5)}  ${name} (seeds ${simplest(stories)
          .map(({ seed }) => seed)
          .join(', ')})`,
    )
    .join('\n');
}

function describeFaults({ faults }: Story): string {
  const each = faults.map(({ kind, scope, forMs, takesMs }) => {
    const by = kind === 'slow' || kind === 'gateway 504' ? `, ${takesMs} ms late` : '';
    return `${kind} (${scope}${by}) for ${forMs} ms`;
  });
  return each.join(', then ') || 'none';
}
