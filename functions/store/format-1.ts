import type { PlatformKind } from '../config/config.ts';
import type {
  Cause,
  Creation,
  Evidence,
  Execution,
  FailureHints,
  HistoryEntry,
  Leak,
  Leftover,
  Observed,
  Outcome,
  Question,
  QueueStep,
  Review,
  Sealed,
  Status,
  Step,
  TimelineEntry,
  Told,
  UnfinishedJob,
} from '../lifecycle/index.ts';
import type { Location } from '../osb/location.ts';
import type { OperationKind, ResourceId } from '../osb/terms.ts';

// A record as it is stored. Old and new functions overlap in a deployment, and people roll back, so fields may be added
// but none may change. What each means is said where the rules define it, in `lifecycle/record/`.

export interface StoredRecord extends ResourceId {
  format: 1;
  version: number;
  writes: string[];
  owner: string;
  serviceId?: string;
  planId?: string;
  place?: Location;
  creation?: Creation;
  bindingsLeft?: boolean;
  forwarded?: Sealed;
  overtakenUntil?: number;
  execution?: Execution;
  expiresAt?: number;
  unheardUntil?: number;
  review?: Review;
  observed?: Observed;
  unfiled?: HistoryEntry[];

  // `status`. What is `unwanted` is stored as ready with a leftover, which the first release lists as leaked.
  standing: Exclude<Status['is'], 'unwanted'>;
  unclaimedAt?: number;
  olderJob?: OperationKind;
  leftover?: Leftover;
  leak?: Omit<Leak, 'atPlatform'> & { released?: boolean };
  resolvedAt?: number;

  // `origin`
  adopted?: boolean;
  older?: boolean;
  evidence?: Evidence;
  cleanedUp?: boolean;
  generation?: string;

  // `deleteAskedFor`
  deleteAsked?: boolean;
  orphaned?: boolean;

  operation?: StoredOperation;
  earlier: StoredOperation[];
  work?: StoredWork;
  call?: {
    id: string;
    goal: StoredGoal;
    turn: number;
    rebind?: boolean;
    acceptsIncomplete: boolean;
    sentAt: number;
    until: number;
  };
  /** `settlesAt` */
  quietUntil?: number;
  /** `unfinishedJob` */
  unfinished?: UnfinishedJob;
  /** `untrackedJob` */
  stray?: OperationKind;
  timeline: (Omit<TimelineEntry, 'goal'> & { goal?: StoredGoal })[];
}

export interface StoredOperation {
  id: string;
  kind: OperationKind;
  startedAt: number;
  userId?: string;
  userName?: string;
  requestIdentity?: string;
  fingerprint?: string;
  acceptsIncomplete: boolean;
  pollable: boolean;
  serviceId?: string;
  planId?: string;
  newPlanId?: string;
  attempts: number;
  reply?: Sealed;
  description?: Sealed;
  extra?: Sealed;
  firstCause?: Cause;
  lastCause?: Cause;
  /** `deprovisionId` */
  parentId?: string;

  // `precautions`
  /** For a binding. The first release would adopt what such a look-up finds, so an instance's has a field of its own. */
  lookFirst?: boolean;
  lookUpInstance?: boolean;
  adoptsInstance?: boolean;
  onlyOwn?: boolean;

  // `told`
  answerBy?: number;
  lapsed?: boolean;
  promised?: boolean;
  told?: Extract<Told, { at: number }>;

  // While it runs.
  request?: Sealed;
  retrievable: boolean;
  maximumPollingMs?: number;
  retryUntil: number;
  acceptedAt?: number;
  doubted?: boolean;
  retried?: boolean;
  platformKind?: PlatformKind;
  errorsInARow?: number;
  hints?: FailureHints;

  // Once it has ended.
  outcome?: Outcome;
}

/** `aftercare` is `followUp`. */
export type StoredGoal = OperationKind | 'cleanUp' | 'aftercare';

export interface StoredWork {
  goal: StoredGoal;
  dueAt: number;
  /** `stepId` */
  turn: number;
  since: number;
  calls: number;
  sentAt?: number;
  withAsync?: boolean;
  missingSince?: number;
  cause?: Cause;

  // `step`, and the fields of each kind of step.
  step: Exclude<Step['is'], 'rebind' | 'queue'>;
  /** With the step `fetch`, which is what the first release goes on with. */
  rebind?: boolean;
  /** With the step `send`, for the same reason. */
  lookUpInstance?: boolean;
  /**
   * The step `queue`, which is stored as the step ahead of it: a version without a queue takes that when it is due. Such
   * a version carries this field along, so it counts only while `turn` is the work's and no call is in flight.
   */
  queued?: Omit<QueueStep, 'is' | 'ahead'> & { turn: number };
  unansweredLookUps?: number;
  mayBeAccepted?: boolean;
  about?: Question;
  unconfirmed?: boolean;
  unheardFetches?: number;
  pollUntil?: number;
  brokerOperation?: Sealed;
  refusedPolls?: number;
  pollCause?: Cause;
  cursor?: string;
}
