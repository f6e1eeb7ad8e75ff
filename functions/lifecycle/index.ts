// biome-ignore-all assist/source/organizeImports: this page is in the order in which things happen.

// Every rule of the guard. A rule takes a record and what has just happened, and gives the record that follows. It has
// no I/O, clock or chance of its own. Code outside this folder imports from this file alone.

// 1. The record, and what may be asked of it.
export type { OperationKind, ResourceId } from '../osb/terms.ts';
export type * from './record/record.ts';
export type * from './record/operation.ts';
export * from './record/work.ts';
export type * from './record/context.ts';
export type { Observed, Pending } from './record/observed.ts';
export { type Cause, type Reason, type Sealed, shortened } from './record/cause.ts';
export type * from './record/history.ts';
export type { TimelineEntry } from './record/timeline.ts';
export * from './record/queries.ts';
export { deadlineOf, isSettling, nextReadAt, overdueAt, pollingUntil, stepDueAt, wakeAt } from './record/timing.ts';

// 2. A platform's PUT, PATCH or DELETE is admitted, begins or joins an operation, and waits for its answer.
//    The tables are in admission/put.ts, patch.ts and delete.ts.
export type { Change } from './admission/request.ts';
export { type Caller, denyAccess } from './admission/access.ts';
export { admit } from './admission/admit.ts';
export { begin, isGuardOperationId, type NewOperation, newOperationId } from './admission/begin.ts';
export { answerWaiter, type Waiter, type WaiterResult } from './admission/waiting.ts';
export { type Answer, type Refusal, refuse } from './admission/answer.ts';

// 3. A platform polls or fetches. That shows that it knows of the resource, and may show an id to be older.
export { admitPoll, afterFetched, denyFetch, type PollSource } from './admission/reads.ts';
export { denyRelay } from './admission/relayed.ts';
export { noteUse } from './goals/unheard.ts';
export { adoptInstance, afterShown, type Shown } from './admission/shown.ts';

// 4. The worker takes one step toward a goal. The tables are in goals/create.ts, update.ts, delete.ts and clean-up.ts.
export { afterLookUp, type LookedUp, mayGiveUpLookUp } from './goals/look-up.ts';
export { afterCall, beforeCall, insteadOfCall } from './goals/calls.ts';
export { afterAsk, afterCheckCreate, afterFetch, afterPoll, shouldFetch, shouldPoll } from './goals/readings.ts';
export { beforeFetch } from './goals/credentials.ts';
export { hasLasted } from './goals/gone.ts';
export { afterUnbindPage, hasCallInFlight, holdsUp, unbindFor } from './goals/bindings.ts';
//    A call that is the guard's own needs a place at the broker first, and may have to queue for it.
export { needOf, PICK_UP_MS, placesKept } from './places.ts';
export { afterTicket, leaveQueue, type Obstacle, type Outlook, restartWaiter, waitForPlace } from './goals/queue.ts';

// 5. Time passes.
export { applyDeadlines } from './goals/deadlines.ts';
export { afterExpiry, removableAt } from './goals/expiry.ts';
export { replaceExecution } from './record/edit.ts';

// 6. Whose a resource is. origin.ts also lists every path to a DELETE.
export { isHeldUnderOtherName, mayBeOlder, precautionsFor, showsInstance, hasPrecaution } from './origin.ts';

// 7. An operator steps in.
export type { Decision, Signature } from './interventions/decision.ts';
export { isBackingOff, retry, retryDeletes, retryInBulk } from './interventions/retry.ts';
export { abandon } from './interventions/abandon.ts';
export { resolve } from './interventions/resolve.ts';
export { changeOwner, type Import, importInstance, wasUnclaimed } from './interventions/import.ts';

// 8. All of it in words, for platforms and operators.
export { causesOf, describeCause, describeFailure, describeReply, type Reveal, textsOf } from './words/causes.ts';
export { describeProgress, describeReview, describeStep } from './words/progress.ts';

// 9. Under `mode: observe` the api only relays. These say who answers and who may ask, and note what it sees.
//    The table is in observe/endings.ts.
export { type Asking, whoseTurn } from './observe/turn.ts';
export { denyObserved, mayNotAdopt } from './observe/access.ts';
export { beforeObserved, isDuplicate, noteObservedUse, type Observation } from './observe/before.ts';
export { afterObserved, afterObservedPoll, type Seen } from './observe/after.ts';
export { afterInstanceObservedGone, afterObservedBind } from './observe/family.ts';
export { failedCreateLeft } from './observe/left.ts';
