import type { OperationKind, ResourceRecord, TimelineEntry } from '../lifecycle/index.ts';

/** The changing calls since the latest request of this kind, as far as the timeline goes back. */
export function callsSinceRequest({ timeline }: ResourceRecord, kind: OperationKind): TimelineEntry[] {
  const requested = timeline.findLastIndex(({ event, goal }) => event === 'requested' && goal === kind);
  return timeline.slice(requested + 1).filter(({ event }) => event === 'called');
}

export function foundNothing({ cause }: TimelineEntry): boolean {
  return cause?.status === 410 || cause?.reason === 'Missing';
}
