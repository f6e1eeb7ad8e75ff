import type { StoredRecord } from '../../../../functions/store/format-1.ts';
import type { Simulation } from '../simulation.ts';

// What a stored record adds to the trace and to the counts.

const FLAGS = [
  'older',
  'adopted',
  'leftover',
  'unfinished',
  'unclaimedAt',
  'deleteAsked',
  'orphaned',
  'bindingsLeft',
  'review',
] as const;

export function summary(key: string, record: StoredRecord): string {
  const { version, standing, operation, work, call, leak } = record;
  const outcome = operation?.outcome;
  return [
    `${key} v${version} ${standing}${leak ? ` (${leak.reason})` : ''}`,
    operation &&
      `${operation.kind} ${operation.id} ${outcome?.state ?? 'running'}${outcome?.reason ? ` (${outcome.reason})` : ''}`,
    work && `next ${work.goal}.${work.step}`,
    work?.queued && `queued for ${work.queued.waitsFor}`,
    call && 'sending',
    ...FLAGS.filter((flag) => record[flag]),
  ]
    .filter(Boolean)
    .join(', ');
}

export function tally(sim: Simulation, record: StoredRecord, before: StoredRecord | undefined): void {
  const { work, timeline, operation } = record;
  if (work && work.turn !== before?.work?.turn) sim.count('step', `${work.goal}.${work.step}`);
  const last = before?.timeline.at(-1);
  const known = timeline.findLastIndex(({ at, event }) => at === last?.at && event === last.event);
  for (const { event, cause } of timeline.slice(known + 1)) {
    sim.count('event', event);
    if (cause) sim.count('reason', cause.reason);
  }
  const cause = operation?.lastCause ?? operation?.firstCause;
  const earlier = before?.operation?.lastCause ?? before?.operation?.firstCause;
  if (cause && cause.status === undefined && cause.reason !== earlier?.reason) sim.count('reason', cause.reason);
}
