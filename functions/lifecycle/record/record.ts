import type { Location } from '../../osb/location.ts';
import type { OperationKind, ResourceId } from '../../osb/terms.ts';
import type { Cause, Sealed } from './cause.ts';
import type { HistoryEntry } from './history.ts';
import type { Observed } from './observed.ts';
import type { Operation, RunningOperation } from './operation.ts';
import type { TimelineEntry } from './timeline.ts';
import type { Execution, Goal, SendingMark, Work } from './work.ts';

/** All that the guard knows of one instance or binding. `store/format-1.ts` maps it to and from what is stored. */
export interface ResourceRecord extends ResourceId {
  version: number;
  /** The tokens of the latest writes, by which a writer knows that its write landed. */
  writes: string[];

  // What the resource is.
  owner: string;
  status: Status;
  origin: Origin;
  serviceId?: string;
  planId?: string;
  location?: Location;
  creation?: Creation;
  /** The platform has no more use for it, since it asked to delete this resource or, for a binding, its instance. */
  deleteAskedFor?: 'resource' | 'instance';
  /** It had bindings when its deprovision was last sent or held back. */
  bindingsLeft?: boolean;

  // What platforms asked for.
  operation?: Operation;
  /** Newest first. */
  earlier: Operation[];
  /** The platform's headers and extra query parameters, for calls made after it has gone. */
  forwarded?: Sealed;
  /** A DELETE came for an unknown id, and may have passed its own PUT on the way. PUTs are refused until then. */
  overtakenUntil?: number;
  /** Its operation ended after a 202, and until then the platform may still poll for that. */
  unheardUntil?: number;
  review?: Review;
  observed?: Observed;

  // What the guard is doing.
  work?: Work;
  /** The fence: only this execution may take the next step. */
  execution?: Execution;
  call?: SendingMark;

  // What the broker may still be doing.
  /** A silent call may run until then, so nothing changing is sent before. */
  settlesAt?: number;
  unfinishedJob?: UnfinishedJob;
  /** A job of this kind may be running that the guard does not poll, so a poll's "in progress" may be about that. */
  untrackedJob?: OperationKind;

  expiresAt?: number;
  timeline: TimelineEntry[];
  /** What the sweeper has yet to move to the history. Each write sets it, whatever a rule gave. */
  unfiled?: HistoryEntry[];
}

/** What the resource is, apart from any operation that is running. */
export type Status =
  /** The guard can't say whether the broker has it: its first operation is running, or was refused. */
  | { is: 'unknown'; leftover?: Leftover }
  /** `unclaimedAt`: its create succeeded after the platform was told 504, and the platform has not used it since. */
  | { is: 'ready'; unclaimedAt?: number; olderJob?: undefined }
  /** Imported while this job was in progress. Operators see the job; requests go to the broker as for what is ready. */
  | { is: 'ready'; olderJob: OperationKind; unclaimedAt?: undefined }
  /** It was ready. Its platform took a 202 for its deletion and never polled, so the guard goes on deleting it. */
  | { is: 'unwanted'; leftover: Leftover }
  /** `resolvedAt`: it was leaked, until an operator said that it had been dealt with. */
  | { is: 'failed'; leftover?: Leftover; resolvedAt?: number }
  | { is: 'leaked'; leftover: Leftover; leak: Leak }
  | { is: 'deleted'; leftover?: Leftover; resolvedAt?: number };

/**
 * Whose the resource is. Only `origin.ts` changes it. A table has a new `generation` each time that it is restored, and
 * what was complete knowledge in one generation is not in the next.
 */
export type Origin =
  /** Nothing suggests that the broker had the id before the guard. */
  | { is: 'ours'; generation?: string }
  /** Ours, and the guard's own DELETE has emptied the id. The broker may remember it, and answer a PUT with 200 or 409. */
  | { is: 'cleanedUp'; generation?: string }
  | { is: 'maybeOlder'; evidence: Evidence }
  /** The guard did not make it, and knows that it exists. With `generation`, it has a record of every binding. */
  | { is: 'adopted'; evidence?: Evidence; generation?: string };

/** Why an id may be older than the guard. */
export type Evidence =
  /** A PUT was answered 200 or 409. */
  | 'createMetIt'
  /** The broker answered a poll, a fetch, a bind or an unbind as if it had the id. */
  | 'brokerShowedIt'
  /** A platform tried to update or delete it, so that platform believes it to exist. */
  | 'platformChangedIt'
  /** The look-up before a create never got an answer. */
  | 'lookUpUnclear'
  /** A binding under an instance that may have older ones, until a look-up shows it absent. */
  | 'underOlderInstance'
  /** A create was only relayed, with no look-up. The broker's refusal of it lifts this. */
  | 'observedCreate'
  /** An operator imported it, so its platform lists it. */
  | 'imported'
  /** The id has a record under another name of the same broker. */
  | 'knownUnderOtherName'
  /** An operator abandoned it while it may have been in use. */
  | 'abandoned'
  /** The version that stored the record did not say. */
  | 'unrecorded';

/** The broker may hold something under this id that no platform has. */
export interface Leftover {
  /** When the last create in doubt ended. It may land up to `settleFor` later. */
  doubtAt?: number;
  cleanUntil?: number;
  /** Why there may be two resources under the id, of which a DELETE may remove only one. */
  doubled?: Cause;
}

export interface Leak extends Pick<Cause, 'reason' | 'status' | 'detail'> {
  at: number;
  /** Whether its platform still lists the resource, or has been told that it is deleted. */
  atPlatform: 'listed' | 'deleted';
  /** Why its clean-up did not succeed. */
  cause?: Cause;
}

/** Something that a platform may not know. It changes no state, and an operator sees it from `at` on. */
export interface Review {
  reason: /** A create succeeded after a 202, and the platform has neither polled its end nor used the resource. */
    | 'createUnheard'
    /** A delete failed after a 202, and the platform has not polled its end. */
    | 'deleteUnheard'
    /** The broker answered 200 to a platform that may not adopt, and may have made the instance all the same. */
    | 'notAdopter'
    /** A repeated create succeeded over a leak, which may still be there beside it. */
    | 'mayBeTwo'
    /** A request that was only relayed has not been seen to end, or may have left something. See `Observed`. */
    | 'observed';
  at: number;
}

/** The request that made the resource, or tried to. */
export interface Creation {
  operationId: string;
  fingerprint?: string;
  /** The plan that it named. The first release did not keep it. */
  planId?: string;
  acceptsIncomplete: boolean;
  /** Whether the catalog offered fetches of it then. */
  retrievable?: boolean;
  /** That plan's `maximum_polling_duration`, for a later operation that finds no stored catalog. */
  maximumPollingMs?: number;
  /** The broker may have acted on it. */
  reached?: boolean;
  reply?: Sealed;
  /** The latest update's reply, which counts as laid over `reply`. The next update or fetch merges the two. */
  updateReply?: Sealed;
}

/** An asynchronous create or update whose end the guard has not seen. */
export interface UnfinishedJob {
  kind: 'create' | 'update';
  at: number;
  /** False after a silent call, which may or may not have been answered 202. */
  certain: boolean;
  brokerOperation?: Sealed;
  unclearPolls?: number;
}

/** A record with work toward one of these goals. */
export type Working<G extends Goal = Goal> = ResourceRecord & { work: Work<G> };

export type Running = ResourceRecord & { operation: RunningOperation };

/** A record whose work is its running operation's own. */
export type Operating<G extends OperationKind = OperationKind> = Working<G> & Running;
