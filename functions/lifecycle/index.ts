// Every rule of the guard. A rule takes a record and what has just happened, and gives the record that follows. It has
// no I/O, clock or chance of its own. Code outside this folder imports from this file alone.

// 1. The record, and what may be asked of it.
export type { OperationKind, ResourceId } from '../osb/terms.ts';
// 2. A platform's PUT, PATCH or DELETE is admitted, begins or joins an operation, and waits for its answer.
export { type Caller, denyAccess } from './admission/access.ts';
export { admit } from './admission/admit.ts';
export { type Answer, type Refusal, refuse } from './admission/answer.ts';
export { begin, type NewOperation } from './admission/begin.ts';
// 3. A platform polls or fetches. That claims a create which it took for failed, and may show an id to be older.
export { admitPoll, denyFetch, type PollSource } from './admission/reads.ts';
export type { Change } from './admission/request.ts';
export { adoptInstance, afterShown, type Shown } from './admission/shown.ts';
export { answerWaiter, type Waiter, type WaiterResult } from './admission/waiting.ts';
// 4. The worker takes one step toward a goal. The tables are in goals/create.ts, update.ts, delete.ts and clean-up.ts.
export { afterUnbindPage, holdsUp, unbindFor } from './goals/bindings.ts';
export { afterCall, beforeCall } from './goals/calls.ts';
export { beforeFetch } from './goals/credentials.ts';
export { expire } from './goals/deadlines.ts';
export { afterExpiry, removableAt } from './goals/expiry.ts';
export { hasLasted } from './goals/gone.ts';
export { afterLookUp, type LookedUp, mayGiveUpLookUp } from './goals/look-up.ts';
export { afterAsk, afterCheckCreate, afterFetch, afterPoll, shouldFetch, shouldPoll } from './goals/readings.ts';
export { noteUse } from './goals/unheard.ts';
// 6. An operator steps in.
export { abandon } from './interventions/abandon.ts';
export type { Decision, Signature } from './interventions/decision.ts';
export { changeOwner, type Import, importInstance } from './interventions/import.ts';
export { resolve } from './interventions/resolve.ts';
export { isBackingOff, retry, retryDeletes, retryInBulk } from './interventions/retry.ts';
// 5. Whose a resource is. origin.ts also lists every path to a DELETE.
export { FIRST_GENERATION, mayBeOlder, precautionsFor, showsInstance, takes } from './origin.ts';
export type { Cause, Reason, Sealed } from './record/cause.ts';
export type { Checked, Context, FetchReading, PollReading, Records, Verdict } from './record/context.ts';
export { replaceExecution } from './record/edit.ts';
export type { EndedOperation, FailureHints, Operation, Outcome, Precaution, Told } from './record/operation.ts';
export { newOperationId } from './record/operation.ts';
export * from './record/queries.ts';
export type {
  Creation,
  Evidence,
  Leftover,
  Origin,
  ResourceRecord,
  Review,
  Status,
  UnfinishedJob,
  Working,
} from './record/record.ts';
export type { TimelineEntry } from './record/timeline.ts';
export { deadlineOf, isSettling, nextReadAt, overdueAt, pollingUntil, stepDueAt, wakeAt } from './record/timing.ts';
export type { Execution, Goal, Job, Question, SendingMark, Step, StepName, Work } from './record/work.ts';

// 7. All of it in words, for platforms and operators.
export { describeCause, describeFailure, describeReply, type Reveal } from './words/causes.ts';
export { describeProgress, describeReview, describeStep } from './words/progress.ts';
