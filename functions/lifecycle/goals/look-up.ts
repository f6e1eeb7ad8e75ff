import type { FetchKind } from '../../osb/reading.ts';
import { addEvidence, adopt, afterFoundAbsent, mayBeOlder } from '../origin.ts';
import { causeOf } from '../record/cause.ts';
import type { Context, FetchReading } from '../record/context.ts';
import { addCause, addEvent, schedule, withOperation, withRunning } from '../record/edit.ts';
import { isOperating, isReady } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import type { Rule } from './rules.ts';
import { backOff, refuseUnderDeprovision, sendNow } from './sending.ts';

// The step `lookUp`: before each attempt until one reaches the broker, a fetch shows whether the broker has the id already.

type Creating = Operating<'create'>;

/** What the worker read around the look-up. */
export interface LookedUp {
  reading: FetchReading;
  /** The fetch got no answer of the broker's own, and the catalog did. Only asked where `mayGiveUpLookUp` holds. */
  brokerIsUp?: boolean;
  instance?: ResourceRecord;
  generation: string;
}

const UNANSWERED_LOOK_UPS = 3;

/** By what the fetch showed. */
export const LOOK_UPS: Record<FetchKind, Rule<Creating, LookedUp>> = {
  found: noteOlder,
  served: noteOlder,
  absent: (record, { generation }, context) =>
    // An instance's 404 is not checked. If it was a router's, the PUT gets one too, and the look-up is made again.
    sendNow(record.bindingId === undefined ? record : done(afterFoundAbsent(record, generation)), {}, context),
  // Many brokers answer 500 for an id that they lack. A binding stays under the presumption that it is older.
  unclear: (record, looked, context) => (looked.reading.status === 200 ? noteOlder : sendNow)(record, looked, context),
  unanswered: tryAgain,
};

export function afterLookUp(record: ResourceRecord, looked: LookedUp, context: Context): ResourceRecord {
  if (!isOperating(record, 'create')) return record;
  // A deprovision that did not see this record would leave an adopted binding behind as ready.
  const refused = refuseUnderDeprovision(record, looked.instance, context);
  if (refused) return refused;
  // An import came first, so the PUT is one for an adopted resource.
  if (isReady(record)) return sendNow(done(record), {}, context);
  return LOOK_UPS[looked.reading.kind](record, looked, context);
}

/** A broker that is up and never answers a fetch must still get its creates. They are then never cleaned up. */
export function mayGiveUpLookUp({ work }: ResourceRecord): boolean {
  return work?.step.is === 'lookUp' && (work.step.unanswered ?? 0) + 1 >= UNANSWERED_LOOK_UPS;
}

/** The create is still sent, since only the broker can say whether it matches. A binding with its payload is adopted. */
function noteOlder(record: Creating, { reading }: LookedUp, context: Context): ResourceRecord {
  const older = addEvidence(done(record), 'brokerShowedIt');
  const adopts = record.bindingId !== undefined && reading.kind === 'found';
  return sendNow(adopts ? addEvent(adopt(older), { event: 'adopted' }, context.now) : older, {}, context);
}

/** Nothing is sent, and it counts as an attempt that was not applied. */
function tryAgain(record: Creating, { reading, brokerIsUp }: LookedUp, context: Context): ResourceRecord {
  // A broker whose catalog fails must still get its binds. They stay under the presumption that they are older.
  if (reading.status === 404 && mayBeOlder(record)) return sendNow(record, {}, context);
  if (brokerIsUp) return sendNow(addEvidence(done(record), 'lookUpUnclear'), {}, context);
  const { work, operation } = record;
  const unanswered = (work.step.is === 'lookUp' ? (work.step.unanswered ?? 0) : 0) + 1;
  const cause = causeOf('NotApplied', reading);
  const attempted = withRunning(addCause(record, cause), { attempts: operation.attempts + 1, errorsInARow: undefined });
  const next = backOff(addEvent(attempted, { event: 'asked', goal: 'create', cause }, context.now), reading, context);
  return isOperating(next, 'create') ? schedule(next, { is: 'lookUp', unanswered }, next.work.dueAt) : next;
}

function done(record: Creating): Creating {
  return withOperation(record, { precautions: record.operation.precautions.filter((each) => each !== 'lookUp') });
}
