import type { PlatformKind } from '../../config/config.ts';
import type { OperationKind } from '../../osb/terms.ts';
import type { Cause, Reason, Sealed } from './cause.ts';

/** One create, update or delete that a platform asked for, however many copies of the request came. */
export type Operation = RunningOperation | EndedOperation;

export interface RunningOperation extends OperationFacts {
  is: 'running';
  request?: Sealed;
  /** The broker's own catalog says that it serves fetches of this resource. */
  retrievable: boolean;
  maximumPollingMs?: number;
  retryUntil: number;
  /** When the broker last answered it with 202. */
  acceptedAt?: number;
  /** An attempt may have been applied without the guard's knowing. */
  doubted?: boolean;
  /** An operator asked for more attempts, whether or not a platform still waits. */
  retried?: boolean;
  platformKind?: PlatformKind;
  /** How many attempts in a row the broker has answered with a 500 and a description. */
  errorsInARow?: number;
  /** The latest that the broker gave, for the outcome. */
  hints?: FailureHints;
}

export interface EndedOperation extends OperationFacts {
  is: 'ended';
  outcome: Outcome;
}

export interface OperationFacts {
  id: string;
  kind: OperationKind;
  startedAt: number;
  userId?: string;
  userName?: string;
  requestIdentity?: string;
  fingerprint?: string;
  acceptsIncomplete: boolean;
  /** False for a bind whose platform could not fetch the credentials after a 202. */
  pollable: boolean;
  /** The ids that polls and deletes carry: during an update, the old plan. */
  serviceId?: string;
  planId?: string;
  newPlanId?: string;
  /** For an unbind that the guard began under `unbind-first`: the deprovision that waits for it. */
  deprovisionId?: string;
  precautions: Precaution[];
  told: Told;
  attempts: number;
  reply?: Sealed;
  description?: Sealed;
  /** The fields outside the spec that the broker's latest answer had. */
  extra?: Sealed;
  firstCause?: Cause;
  lastCause?: Cause;
}

/** How an operation takes care of what may be older than the guard. `origin.ts` chooses them. */
export type Precaution =
  /** Fetch the id before the PUT, to learn whether the broker has it already. */
  | 'lookUp'
  /** If this bind succeeds, its instance exists, and is adopted. */
  | 'adoptInstance'
  /** The platform is no adopter, so it may take or delete only an instance that its own create made. */
  | 'onlyOwn';

/** What the platform has been told of an operation. */
export type Told =
  /** `answerBy` is the last moment at which a platform that can't take a 202 still waits. */
  | { is: 'nothing'; answerBy?: number }
  /** 504, whatever a worker's clock says of `answerBy`. */
  | { is: 'timeout'; answerBy: number }
  /** 202, first `at` that time, and it has not polled since. */
  | { is: 'accepted'; at: number }
  /** 202, and it has polled or used the resource. It has yet to get a delete's failure or a bind's credentials. */
  | { is: 'attending'; at: number }
  /** 202, and later all that there was to tell. */
  | { is: 'outcome'; at: number };

/** `status` is the answer to a request that is still waiting. `reason` is given where the last cause does not explain it. */
export type Outcome = Ending & { at: number };

export type Ending =
  | { state: 'succeeded'; status: number; reason?: Reason }
  | ({ state: 'failed'; status: number; reason?: Reason } & FailureHints)
  | ({ state: 'rejected'; status: number; reason?: undefined; rejection?: Sealed } & FailureHints);

export type Failure = Exclude<Ending, { state: 'succeeded' }>;

/** The spec's `instance_usable` and `update_repeatable`. */
export interface FailureHints {
  instanceUsable?: boolean;
  updateRepeatable?: boolean;
}
