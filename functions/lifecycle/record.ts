/** The stored shape of an instance or binding. Released versions must stay readable: add fields, never change one. */

import type { Location } from '../osb/location.ts';
import type { OperationKind, ResourceId } from '../osb/terms.ts';

export type { Location, OperationKind, ResourceId };

/** Ciphertext: in the record if small, else in chunks under keys of their own. */
export type Sealed = { format: 1; key: string } & ({ data: string } | { body: string; chunks: number });

/** What the resource is when no operation is running. `unknown`: the guard can't say whether the broker has it. */
export type Standing = 'unknown' | 'ready' | 'failed' | 'leaked' | 'deleted';

export type Reason =
  // What a broker did.
  | 'Done'
  | 'Accepted'
  | 'NotApplied'
  | 'Rejected'
  | 'InDoubt'
  | 'Silent'
  | 'Missing'
  | 'BrokerFailed'
  | 'PollUnclear'
  | 'PollRefused'
  | 'Vanished'
  | 'FetchFailed'
  | 'StillCreating'
  | 'CreateUnclear'
  | 'Found'
  // Why the guard ended or refused something.
  | 'RetryDeadline'
  | 'PollDeadline'
  | 'AnswerDeadline'
  | 'HoldDeadline'
  | 'CleanDeadline'
  | 'Unclaimed'
  | 'TakenOver'
  | 'AlreadyExists'
  | 'MayBeOlder'
  | 'NeverMade'
  | 'InstanceBusy'
  | 'InstanceGone'
  | 'BindingsLeft'
  | 'UnbindFailed'
  | 'Abandoned';

export interface Cause {
  reason: Reason;
  status?: number;
  /** The guard's own words. */
  detail?: string;
  /** The broker's words. */
  text?: Sealed;
}

export interface Outcome {
  state: 'succeeded' | 'rejected' | 'failed';
  at: number;
  /** What the request that began the operation is answered, if it is still waiting. */
  status: number;
  /** Why the guard gave up, where the last cause does not say. */
  reason?: Reason;
  rejection?: Sealed;
  instanceUsable?: boolean;
  updateRepeatable?: boolean;
}

export interface Operation {
  id: string;
  kind: OperationKind;
  startedAt: number;
  userId?: string;
  requestIdentity?: string;
  fingerprint?: string;
  acceptsIncomplete: boolean;
  /** False for a bind whose platform could not fetch the credentials after a 202. */
  pollable: boolean;
  /** The broker's own catalog says that it serves fetches of this resource. */
  retrievable: boolean;
  maximumPollingMs?: number;
  /** The ids that polls and deletes carry: during an update, the old plan. */
  serviceId?: string;
  planId?: string;
  newPlanId?: string;
  request?: Sealed;
  /** The last moment at which a platform that can't take a 202 still waits. */
  answerBy?: number;
  /** Such a platform has been told 504, whatever a worker's clock says. */
  lapsed?: boolean;
  retryUntil: number;
  attempts: number;
  acceptedAt?: number;
  /** An attempt may have been applied without the guard's knowing. */
  doubted?: boolean;
  /** A bind that must first learn whether its id is older than the guard. */
  lookFirst?: boolean;
  /** A bind whose success shows that its unknown instance exists. */
  adoptsInstance?: boolean;
  /** By a platform that is no adopter, which may take or remove only an instance that its own create made. */
  onlyOwn?: boolean;
  /** The deprovision that asked for this unbind. */
  parentId?: string;
  /** An operator asked for more attempts, whether or not a platform still waits. */
  retried?: boolean;
  /** A delete was answered 202, and no platform has yet heard of a failure. */
  promised?: boolean;
  reply?: Sealed;
  description?: Sealed;
  firstCause?: Cause;
  lastCause?: Cause;
  outcome?: Outcome;
}

/** An operation's own goal, the removal of what a failed create left, or what else follows an operation's end. */
export type Goal = OperationKind | 'cleanUp' | 'aftercare';

export type Step =
  'lookUp' | 'send' | 'ask' | 'poll' | 'fetch' | 'checkCreate' | 'unbind' | 'hold' | 'awaitClaim' | 'awaitDelete';

export interface Work {
  goal: Goal;
  step: Step;
  dueAt: number;
  /** Differs for each step that is scheduled, so that the result of an earlier one is not taken for its own. */
  turn: number;
  since: number;
  /** Changing calls made for this goal. */
  calls: number;
  sentAt?: number;
  /** The broker answered `AsyncRequired`. */
  withAsync?: boolean;
  /** The silent call may have been answered 202. */
  mayBeAccepted?: boolean;
  brokerOperation?: Sealed;
  refusedPolls?: number;
  /** Why the latest poll gave no state. */
  pollCause?: Cause;
  missingSince?: number;
  pollUntil?: number;
  /** How far the pass over an instance's bindings has come. */
  cursor?: string;
  cause?: Cause;
}

/** "Sending, until T": written before each changing call, and removed with its verdict. */
export interface SendingMark {
  id: string;
  goal: Goal;
  turn: number;
  acceptsIncomplete: boolean;
  sentAt: number;
  until: number;
}

export interface Execution {
  machine: OperationKind;
  name: string;
  startedAt: number;
  /** Absent if it only cleans up. */
  operationId?: string;
}

export interface TimelineEntry {
  at: number;
  event:
    | 'requested'
    | 'called'
    | 'asked'
    | 'ended'
    | 'held'
    | 'claimed'
    | 'adopted'
    | 'orphaned'
    | 'cleaning'
    | 'cleaned'
    | 'leaked'
    | 'restarted'
    | 'handedOver'
    | 'retried'
    | 'abandoned'
    | 'resolved'
    | 'imported'
    | 'reassigned';
  goal?: Goal;
  cause?: Cause;
  outcome?: Outcome['state'];
  execution?: Execution;
  by?: string;
  why?: string;
}

export interface ResourceRecord extends ResourceId {
  format: 1;
  version: number;
  /** The tokens of the latest writes, by which a writer knows that its write landed. */
  writes: string[];
  owner: string;
  standing: Standing;
  serviceId?: string;
  planId?: string;
  place?: Location;
  /** The guard did not make it, so it may have bindings that the guard has never seen. */
  adopted?: boolean;
  /** The broker may hold something under this id that is older than the guard, so nothing is cleaned up. */
  older?: boolean;
  creation?: {
    operationId: string;
    fingerprint?: string;
    acceptsIncomplete: boolean;
    /** The broker may have acted on it. */
    reached?: boolean;
    reply?: Sealed;
    /** The latest update's reply, which may give a new dashboard. */
    updateReply?: Sealed;
  };
  operation?: Operation;
  /** Newest first. */
  earlier: Operation[];
  /** The platform's headers and extra query parameters, for calls made after it has gone. */
  forwarded?: Sealed;
  /** The fence: only this execution may send or write. */
  execution?: Execution;
  work?: Work;
  call?: SendingMark;
  /** Nothing changing is sent before this, because a silent call may still be running. */
  quietUntil?: number;
  /** The broker may hold something that no platform has. */
  leftover?: { doubtAt?: number; cleanUntil?: number };
  /** An asynchronous operation whose end the guard has not seen. Not `certain` if its 202 may have been lost. */
  unfinished?: {
    kind: 'create' | 'update';
    at: number;
    certain: boolean;
    brokerOperation?: Sealed;
    unclearPolls?: number;
  };
  /** A job of this kind may be running that the guard does not follow, so "in progress" may speak of it. */
  stray?: OperationKind;
  overtakenUntil?: number;
  unclaimedAt?: number;
  /** A platform asked for the deletion, of this or of its instance, and does not use the resource any more. */
  deleteAsked?: boolean;
  /** A binding whose instance is gone. */
  orphaned?: boolean;
  bindingsLeft?: boolean;
  leak?: { at: number; reason: Reason; released?: boolean; cause?: Cause };
  expiresAt?: number;
  timeline: TimelineEntry[];
}
