import type { PlatformKind } from '../../config/config.ts';
import type { OperationKind } from '../../osb/terms.ts';
import type { Context } from '../record/context.ts';
import type { Operation } from '../record/operation.ts';
import type { State } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import type { Caller } from './access.ts';
import { type Answer, type Refusal, refuse } from './answer.ts';

/** A PUT, PATCH or DELETE. */
export interface Change extends Caller {
  kind: OperationKind;
  acceptsIncomplete: boolean;
  requestIdentity?: string;
  platformKind?: PlatformKind;
  /** It lacks a field that the spec requires. */
  incomplete: boolean;
  /** Whether it is the same request as the one that made the resource, and as the latest one. */
  sameAsCreation: boolean;
  sameAsLatest: boolean;
  /** The stored reply that a repeat would get has credentials that are past their `expires_at`. */
  replyExpired?: boolean;
}

/** Begin an operation, share one that is there (running or ended), or answer at once. */
export type Admission = 'begin' | { join: Operation } | { answer: Answer };

export interface Situation {
  record: ResourceRecord;
  change: Change;
  /** The record's latest operation, if this platform asked for it with this same request. */
  repeated?: Operation;
  context: Context;
}

/** What one method gets in each state. An id without a record begins a new operation. */
export type AdmissionTable = Record<State, (situation: Situation) => Admission>;

export function deny(refusal: Refusal): Admission {
  return { answer: refuse(refusal) };
}

export function isWithinReplayWindow(endedAt: number, { now, policy }: Context): boolean {
  return now < endedAt + policy.replayWindowMs;
}

/** The broker may have refused only for the request's `accepts_incomplete`, so a repeat must have the same. */
export function replayRefusal({ repeated, change, context }: Situation): Admission | undefined {
  if (repeated?.is !== 'ended' || repeated.outcome.state !== 'rejected') return undefined;
  const same = repeated.acceptsIncomplete === change.acceptsIncomplete;
  return same && isWithinReplayWindow(repeated.outcome.at, context) ? { join: repeated } : undefined;
}
