// biome-ignore-all assist/source/organizeImports: this page is in the order in which things happen.

// Every rule of the guard. A rule takes a record and what has just happened, and gives the record that follows. It has
// no I/O, clock or chance of its own. Code outside this folder imports from this file alone.

// 1. The record, and what may be asked of it.
export type { OperationKind, ResourceId } from '../osb/terms.ts';
export * from './record/record.ts';
export type * from './record/operation.ts';
export * from './record/work.ts';
export type * from './record/context.ts';
export { type Cause, causeOfVerdict, type Reason, type Sealed, shortened } from './record/cause.ts';
export type * from './record/history.ts';
export type { TimelineEntry } from './record/timeline.ts';
export { addEvent } from './record/edit.ts';
export * from './record/queries.ts';
export { reviewOf, withReview } from './record/review.ts';
export { checkRecord } from './record/check.ts';
export {
  deadlineOf,
  givesUpAt,
  isSettling,
  nextReadAt,
  overdueAt,
  pollingUntil,
  stepDueAt,
  wakeAt,
} from './record/timing.ts';

// 2. A platform's PUT, PATCH or DELETE is admitted, begins or joins an operation, and waits for its answer.
//    The tables are in admission/put.ts, patch.ts and delete.ts.
export { type Admission, type Change, isSameAsCreation, type Likeness } from './admission/request.ts';
export { type Caller, denyAccess, mayAdopt } from './admission/access.ts';
export { admit } from './admission/admit.ts';
export type { NewOperation } from './admission/opening.ts';
export { beginUnlessRefused } from './protection/refuse.ts';
export { isGuardOperationId, newOperationId } from './record/operation.ts';
export { answerWaiter, type Waiter, type WaiterResult } from './admission/waiting.ts';
export { type Asked, failureStatus, mustNotProvokeDelete } from './goals/stand-in.ts';
export { type Answer, type Refusal, refuse } from './admission/answer.ts';

// 3. A platform polls or fetches. That shows that it knows of the resource, and may show an id to be older.
export { admitPoll, afterFetchDenied, afterFetched, denyFetch } from './admission/reads.ts';
export { denyRelay } from './admission/relayed.ts';
export { noteUse, noteWanted } from './goals/unheard.ts';
export { adoptInstance, afterShown, type Shown } from './admission/shown.ts';

// 4. The worker takes one step toward a goal. The tables are in goals/create.ts, update.ts, delete.ts and clean-up.ts.
export { afterLookUp } from './goals/look-up.ts';
export { afterCall, beforeCall, insteadOfCall } from './goals/calls.ts';
export { afterAsk, afterCheckCreate, afterFetch, afterPoll, shouldFetch, shouldPoll } from './goals/readings.ts';
export { beforeFetch } from './goals/credentials.ts';
export { hasLasted, hasStayedUnclear } from './goals/gone.ts';
export { afterUnbindPage, hasCallInFlight, holdsUp, unbindFor } from './goals/bindings.ts';
//    A call that is the guard's own needs a place at the broker first, and may have to queue for it.
export { laneOf, needOf, ownCapsOf, PICK_UP_MS, placesKept } from './places.ts';
export { afterTicket, leaveQueue, type Obstacle, type Outlook, restartWaiter, waitForPlace } from './goals/queue.ts';

// 5. Time passes.
export { applyDeadlines } from './goals/deadlines.ts';
export { afterExpiry, removableAt } from './goals/expiry.ts';
export { replaceExecution } from './record/edit.ts';

// 6. A DELETE needs a warrant. warrant.ts issues them, ends them, and has the gate that asks for one.
export { decideOrigin, isHeldUnderOtherName, isSeenExisting } from './warrant.ts';

//    A deprovision may also be refused as protected, wait out `deleteAfter`, or meet the brake.
export { describeProtection, isSafeguarded, protectionOf } from './protection/protected.ts';
export { isRefusalOfProtected } from './protection/refuse.ts';
export { awaitResume, isSafeguardedDelete, isWaitingToDelete } from './protection/waits.ts';
export * from './protection/brake.ts';

// 7. An operator steps in.
export type { Decision, Signature } from './interventions/decision.ts';
export { isBackingOff, retry, retryDeletes, retryInBulk, wakeAfterResume } from './interventions/retry.ts';
export { cancel, protect, unprotect } from './interventions/protect.ts';
export { deleteByFilter, deleteById, noteOrphan } from './interventions/delete.ts';
export { abandon } from './interventions/abandon.ts';
export { resolve } from './interventions/resolve.ts';
export { changeOwner, type Import, importInstance, wasUnclaimed } from './interventions/import.ts';

// 8. All of it in words, for platforms and operators.
export { causesOf, describeCause, describeFailure, describeReply, type Reveal, textsOf } from './words/causes.ts';
export { describeProgress, describeReview, describeStep } from './words/progress.ts';

// 9. Under `mode: observe` the api only relays. These say who answers and who may ask, and note what it sees.
//    The table is in observe/endings.ts.
export { type Asking, whoseTurn } from './observe/turn.ts';
export { denyObserved } from './observe/access.ts';
export { beforeRelay, denyNoted, isDuplicate, type Relayed } from './observe/relay.ts';
export { afterRelay, afterRelayedPoll, asNotTheirs } from './observe/answers.ts';
export { afterInstanceDeleted } from './observe/endings.ts';
export { settleRelayed } from './observe/open.ts';
export { failedCreateLeft } from './observe/left.ts';
