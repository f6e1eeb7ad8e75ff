import type { PollKind } from '../../osb/reading.ts';
import { adopt, mayBeOlder } from '../origin.ts';
import type { Context, FetchReading, PollReading } from '../record/context.ts';
import { addEvent, schedule, withOperation } from '../record/edit.ts';
import { isOperating, isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { afterBindingFetched, succeed } from './create.ts';
import { expire } from './deadlines.ts';
import { readCreateCheck } from './gone.ts';
import { readPollResult, startPolling } from './polling.ts';
import { refuseUnderDeprovision } from './sending.ts';
import { deleteRulesFor, isCalling, rulesFor } from './tables.ts';

// The steps that only ask the broker something. Each takes what the broker answered to the table of the record's goal.

/** The last poll may come after the deadline, and counts only if it shows an end. */
export function afterPoll(record: ResourceRecord, reading: PollReading, context: Context): ResourceRecord {
  if (!isCalling(record)) return record;
  const [row, polled] = readPollResult(record, reading);
  return expire(rulesFor(polled).polls[row](polled, reading, context), context);
}

export function afterFetch(record: ResourceRecord, reading: FetchReading, context: Context): ResourceRecord {
  return isOperating(record, 'create') ? expire(afterBindingFetched(record, reading, context), context) : record;
}

export function afterCheckCreate(record: ResourceRecord, reading: PollReading, context: Context): ResourceRecord {
  if (!isCalling(record)) return record;
  const [row, checked] = readCreateCheck(record, reading, context);
  return deleteRulesFor(checked)?.createChecks[row](checked, reading, context) ?? record;
}

/** What the guard learnt by asking after a silent call. Each is absent if there was no point in asking. */
export interface Inquiry {
  poll?: PollReading;
  fetch?: FetchReading;
}

/** Whether a fetch could show that the silent create was done. Something older under the same id would mislead it. */
export function shouldFetch(record: ResourceRecord, poll: { kind: PollKind } | undefined): boolean {
  if (!isOperating(record, 'create') || !record.operation.retrievable) return false;
  return !mayBeOlder(record) && !isReady(record) && poll?.kind !== 'inProgress' && poll?.kind !== 'failed';
}

/** A silent call turns out to have been accepted or done. Failing both, it is in doubt. */
export function afterAsk(record: ResourceRecord, { poll, fetch }: Inquiry, context: Context): ResourceRecord {
  if (!isCalling(record)) return record;
  const { goal } = record.work;
  if (poll?.kind === 'inProgress') {
    const unfinishedJob = record.unfinishedJob && { ...record.unfinishedJob, certain: true };
    const event = { event: 'asked', goal, cause: { reason: 'Accepted' } } as const;
    return startPolling(addEvent({ ...record, unfinishedJob }, event, context.now), {}, context);
  }
  if (fetch?.kind === 'found' && isOperating(record, 'create')) {
    const found = addEvent(record, { event: 'asked', goal, cause: { reason: 'Found' } }, context.now);
    return succeed(found, 201, fetch.reply, context);
  }
  const nothingRuns = poll !== undefined && poll.kind !== 'unclear';
  const asked = nothingRuns ? { ...record, unfinishedJob: undefined } : record;
  return rulesFor(asked).verdicts.inDoubt(asked, { kind: 'inDoubt' }, context);
}

/** Under an instance that is older than the guard, a binding may be too. One that the fetch finds is adopted. */
export function afterLookUp(
  record: ResourceRecord,
  instance: ResourceRecord | undefined,
  { kind }: FetchReading,
  context: Context,
): ResourceRecord {
  if (!isOperating(record, 'create')) return record;
  const { now } = context;
  // A deprovision that did not see this record would leave an adopted binding behind as ready.
  const refused = refuseUnderDeprovision(record, instance, context);
  if (refused) return refused;
  // Some brokers answer 200 without a payload for any id.
  if (kind === 'unclear' || kind === 'served') return schedule(record, { is: 'send' }, now);
  const precautions = record.operation.precautions.filter((precaution) => precaution !== 'lookUp');
  const known = withOperation(record, { precautions });
  return schedule(kind === 'absent' ? known : addEvent(adopt(known), { event: 'adopted' }, now), { is: 'send' }, now);
}
