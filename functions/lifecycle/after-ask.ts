import { afterAccepted } from './after-call.ts';
import { mindInstance } from './before-call.ts';
import { afterDoubt } from './doubt.ts';
import { amend, type Context, note, schedule } from './edit.ts';
import { adopted, created } from './end.ts';
import type { FetchReading, PollReading } from './heard.ts';
import type { ResourceRecord } from './record.ts';

/** What the guard learnt by asking after a silent call. Each is absent if there was no point in asking. */
export interface Inquiry {
  poll?: PollReading;
  fetch?: FetchReading;
}

/** Whether a fetch could show that the silent create was done. Something older under the same id would mislead it. */
export function shouldFetch(record: ResourceRecord, poll: { kind: PollReading['kind'] } | undefined): boolean {
  const { work, operation } = record;
  if (work?.goal !== 'create' || !operation?.retrievable || record.older || record.standing === 'ready') return false;
  return poll?.kind !== 'inProgress' && poll?.kind !== 'failed';
}

export function afterAsk(record: ResourceRecord, { poll, fetch }: Inquiry, moment: Context): ResourceRecord {
  const goal = record.work?.goal;
  const { unfinished } = record;
  if (poll?.kind === 'inProgress') {
    const sure = { ...record, unfinished: unfinished && { ...unfinished, certain: true } };
    return afterAccepted(note(sure, { event: 'asked', goal, cause: { reason: 'Accepted' } }, moment.now), {}, moment);
  }
  if (fetch?.kind === 'found') {
    return created(
      note(record, { event: 'asked', goal, cause: { reason: 'Found' } }, moment.now),
      201,
      fetch.reply,
      moment,
    );
  }
  const nothingRuns = poll !== undefined && poll.kind !== 'unclear';
  return afterDoubt(nothingRuns ? { ...record, unfinished: undefined } : record, {}, moment);
}

/** Under an instance that is older than the guard, a binding may be too. */
export function afterLookUp(
  record: ResourceRecord,
  instance: ResourceRecord | undefined,
  { kind }: FetchReading,
  moment: Context,
): ResourceRecord {
  const { now } = moment;
  // A deprovision that did not see this record would leave an adopted binding behind as ready.
  const refused = mindInstance(record, instance, moment);
  if (refused) return refused;
  // Some brokers answer 200 without a payload for any id.
  if (kind === 'unclear' || kind === 'served') return schedule(record, 'send', now);
  const looked = amend(record, { lookFirst: undefined });
  return schedule(kind === 'absent' ? looked : note(adopted(looked), { event: 'adopted' }, now), 'send', now);
}
