import type { Policy } from '../config/config.ts';
import type { Cause, Goal, Operation, OperationKind, ResourceRecord, Step, TimelineEntry, Work } from './record.ts';
import { running } from './state.ts';

/** All that a rule may know besides the record. */
export interface Context {
  now: number;
  policy: Policy;
  /** From 0 to 1. */
  jitter: number;
}

const TIMELINE_LENGTH = 30;

export function note(record: ResourceRecord, entry: Omit<TimelineEntry, 'at'>, now: number): ResourceRecord {
  return { ...record, timeline: [...record.timeline, { at: now, ...entry }].slice(-TIMELINE_LENGTH) };
}

export function amend(record: ResourceRecord, change: Partial<Operation>): ResourceRecord {
  return record.operation ? { ...record, operation: { ...record.operation, ...change } } : record;
}

/** Begins work toward a goal, forgetting how the work before it went. */
export function pursue(record: ResourceRecord, goal: Goal, step: Step, dueAt: number, now: number): ResourceRecord {
  return { ...record, work: { goal, step, dueAt, turn: record.version + 1, since: now, calls: 0 } };
}

/** Sets the next step toward the same goal. */
export function schedule(record: ResourceRecord, step: Step, dueAt: number, more: Partial<Work> = {}): ResourceRecord {
  return record.work ? { ...record, work: { ...record.work, ...more, step, dueAt, turn: record.version + 1 } } : record;
}

/** Keeps a cause with whatever suffered it: the operation keeps its first and its last. */
export function blame(record: ResourceRecord, cause: Cause): ResourceRecord {
  if (record.work?.goal === 'cleanUp') return { ...record, work: { ...record.work, cause } };
  const operation = running(record);
  return operation ? amend(record, operation.firstCause ? { lastCause: cause } : { firstCause: cause }) : record;
}

/** Gives the work to a new execution, and so fences off the old one. The version makes each name new. */
export function assign(
  record: ResourceRecord,
  machine: OperationKind,
  now: number,
  operationId?: string,
): ResourceRecord {
  const name = `${record.operation?.id}-${record.version + 1}`;
  return { ...record, execution: { machine, name, startedAt: now, operationId } };
}

/** Gives the same work to a new execution of the same machine. */
export function reassign(record: ResourceRecord, entry: Omit<TimelineEntry, 'at'>, now: number): ResourceRecord {
  const next = assign(record, record.execution?.machine ?? 'delete', now, record.execution?.operationId);
  return note(next, { ...entry, execution: next.execution }, now);
}
