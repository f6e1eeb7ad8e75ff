import { describeCause, type OperationKind } from '../functions/lifecycle/index.ts';
import { type Ended, type Entry, isEnded } from './history.ts';

export interface Outcomes {
  operations: number;
  succeeded: number;
  failed: number;
  /** Refused for what was asked, which is no fault of the broker's. */
  rejected: number;
  /** Succeeded after a failed attempt. */
  rescued: number;
}

export interface Figures extends Outcomes {
  /** Failed creates whose remains were deleted. */
  cleanedUp: number;
  leaks: number;
  /** Deletes of ready resources that the broker did not have. */
  deletesFoundNothing: number;
  /** Of the operations that succeeded. */
  durations: Partial<Record<OperationKind, { medianMs: number; p95Ms: number; maxMs: number }>>;
  /** The first cause of each operation that failed or was rescued, most frequent first. */
  topCauses: { cause: string; count: number }[];
  /** The period in equal parts, oldest first. */
  trend: (Outcomes & { from: number })[];
}

const TOP_CAUSES = 3;
const TREND_PARTS = 8;

export function figuresOf(entries: Entry[], { from, until }: { from: number; until: number }): Figures {
  const ended = entries.filter(isEnded);
  const partMs = Math.max(1, (until - from) / TREND_PARTS);
  const partOf = ({ at }: Ended): number => Math.max(0, Math.min(TREND_PARTS - 1, Math.floor((at - from) / partMs)));
  return {
    ...outcomesOf(ended),
    cleanedUp: entries.filter(({ is }) => is === 'cleanedUp').length,
    leaks: entries.filter(({ is }) => is === 'leaked').length,
    deletesFoundNothing: ended.filter(({ note }) => note === 'foundNothing').length,
    durations: durationsOf(ended),
    topCauses: topCausesOf(ended),
    trend: Array.from({ length: TREND_PARTS }, (_, part) => ({
      from: Math.round(from + part * partMs),
      ...outcomesOf(ended.filter((entry) => partOf(entry) === part)),
    })),
  };
}

/** The share that would have failed without the guard, from 0 to 1. */
export function troubleShare({ operations, failed, rescued }: Outcomes): number {
  return operations === 0 ? 0 : (failed + rescued) / operations;
}

function outcomesOf(ended: Ended[]): Outcomes {
  const outcomes = { operations: ended.length, succeeded: 0, failed: 0, rejected: 0, rescued: 0 };
  for (const { outcome, note } of ended) {
    outcomes[outcome]++;
    if (note === 'rescued') outcomes.rescued++;
  }
  return outcomes;
}

function durationsOf(ended: Ended[]): Figures['durations'] {
  const durations: Figures['durations'] = {};
  for (const kind of ['create', 'update', 'delete'] as const) {
    const sorted = ended
      .filter((entry) => entry.kind === kind && entry.outcome === 'succeeded')
      .map(({ at, startedAt }) => Math.max(0, at - startedAt))
      .sort((a, b) => a - b);
    const upTo = (share: number): number => sorted[Math.ceil(sorted.length * share) - 1] ?? 0;
    if (sorted.length > 0) durations[kind] = { medianMs: upTo(0.5), p95Ms: upTo(0.95), maxMs: upTo(1) };
  }
  return durations;
}

function topCausesOf(ended: Ended[]): Figures['topCauses'] {
  const counts = new Map<string, number>();
  for (const { outcome, note, causes } of ended) {
    const cause = (outcome === 'failed' || note === 'rescued') && causes[0] && describeCause(causes[0]);
    if (cause) counts.set(cause, (counts.get(cause) ?? 0) + 1);
  }
  return [...counts]
    .map(([cause, count]) => ({ cause, count }))
    .sort((a, b) => b.count - a.count)
    .slice(0, TOP_CAUSES);
}
