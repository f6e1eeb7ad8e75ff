import type { OperationKind } from '../../osb/terms.ts';
import type { Cause } from './cause.ts';

/** What the guard has seen of changing requests that it only relayed. */
export interface Observed {
  /** Oldest first. Nothing holds a second request back, so there may be several. */
  pending: Pending[];
  doubt?: Doubt;
  /** A create succeeded anew over this failure or leak. That is up for review, and the resource is settled all the same. */
  twice?: Pick<Doubt, 'at' | 'cause'>;
  /** A review from before, which is back once nothing is open. */
  setAside?: { reason: 'notAdopter'; at: number };
  /** The latest create that got no answer. It may land until `settlesAt`, even after a repeat has succeeded. */
  unanswered?: { doubt: Doubt; settlesAt: number };
  /** The latest create and update that succeeded, by which their repeats are known. */
  succeeded?: Partial<Record<OperationKind, Pick<Pending, 'fingerprint' | 'requestIdentity'> & { at: number }>>;
}

/** A relayed request whose end the guard has not seen. */
export interface Pending {
  id: string;
  kind: OperationKind;
  fingerprint?: string;
  requestIdentity?: string;
  userId?: string;
  userName?: string;
  serviceId?: string;
  planId?: string;
  sentAt: number;
  /** With no news by then, the api has died or the platform has stopped polling. */
  overdueAt: number;
  /** The broker answered 202. `operation` is a fingerprint of the one that it gave. */
  job?: { operation?: string };
  /** A create and a delete were under way together, so the order of their answers proves nothing. */
  crossed?: boolean;
}

/** The broker may hold something under this id that its platform does not have. */
export interface Doubt {
  is: /** The broker reported a failure, or gave no answer. */
    | 'createFailed'
    /** It succeeded after `answerWithin`, or beside a delete. */
    | 'createUnheard'
    /** A binding was left when its instance was deleted. */
    | 'instanceDeleted';
  at: number;
  cause?: Cause;
}
