import { pollDelayMs } from './due.ts';
import { amend, blame, type Context, note, schedule } from './edit.ts';
import { created, fail, updated } from './end.ts';
import { afterGone, afterMissing } from './gone.ts';
import type { FetchReading, PollReading } from './heard.ts';
import { causeOf } from './heard.ts';
import type { Reason, ResourceRecord } from './record.ts';
import { sendAgain } from './send-again.ts';

const MAX_REFUSED_POLLS = 3;

export function afterPoll(before: ResourceRecord, reading: PollReading, moment: Context): ResourceRecord {
  if (!before.work) return before;
  const { now, policy } = moment;
  const { goal } = before.work;
  const deleting = goal === 'delete' || goal === 'cleanUp';
  const refusedPolls = reading.status === 400 ? (before.work.refusedPolls ?? 0) + 1 : undefined;
  const stateless = reading.kind !== 'inProgress' && reading.kind !== 'succeeded' && reading.kind !== 'failed';
  const pollCause = stateless ? causeOf('PollUnclear', reading) : undefined;
  const record = { ...before, work: { ...before.work, refusedPolls, pollCause } };
  const againAt = nextPollAt(record, reading, moment);

  switch (reading.kind) {
    case 'inProgress':
      return schedule(describe(record, reading), 'poll', againAt, { missingSince: undefined });
    case 'succeeded':
      return afterSucceeded(describe(record, reading), moment);
    case 'failed':
      return giveUp({ ...record, [deleting ? 'stray' : 'unfinished']: undefined }, 'BrokerFailed', reading, moment);
    case 'gone':
    case 'missing': {
      if (deleting && reading.kind === 'gone') return afterGone(record, 'absent', moment);
      if (deleting) return afterMissing(record, 'poll', againAt, moment);
      const missingSince = record.work.missingSince ?? now;
      if (now >= missingSince + policy.retryForMs) return giveUp(record, 'Vanished', reading, moment);
      return schedule(record, 'poll', againAt, { missingSince });
    }
    default:
      if (refusedPolls === MAX_REFUSED_POLLS) return giveUp(record, 'PollRefused', reading, moment);
      return schedule(record, 'poll', againAt);
  }
}

/** An asynchronous bind succeeds only once its credentials are stored. */
export function afterFetch(record: ResourceRecord, reading: FetchReading, moment: Context): ResourceRecord {
  if (reading.kind === 'found' || reading.kind === 'served') return created(record, 201, reading.reply, moment);
  return schedule(blame(record, causeOf('FetchFailed', reading)), 'fetch', nextPollAt(record, reading, moment));
}

function afterSucceeded(record: ResourceRecord, moment: Context): ResourceRecord {
  const { now, policy } = moment;
  const { work, operation } = record;
  if (work?.goal === 'update') return updated(record, operation?.reply, moment);
  if (work?.goal !== 'create') return afterGone(record, 'deleted', moment);
  if (record.bindingId === undefined) return created(record, 201, operation?.reply, moment);
  return schedule({ ...record, unfinished: undefined }, 'fetch', now, { pollUntil: now + policy.retryForMs });
}

/** What the broker calls failed is not retried, except by a clean-up. */
function giveUp(record: ResourceRecord, reason: Reason, reading: PollReading, moment: Context): ResourceRecord {
  const cause = causeOf(reason, reading);
  const blamed = note(blame(record, cause), { event: 'asked', goal: record.work?.goal, cause }, moment.now);
  if (record.work?.goal === 'cleanUp') return sendAgain(blamed, moment);
  return fail(blamed, moment, { instanceUsable: reading.instanceUsable, updateRepeatable: reading.updateRepeatable });
}

function describe(record: ResourceRecord, { text }: PollReading): ResourceRecord {
  return record.work?.goal === 'cleanUp' ? record : amend(record, { description: text });
}

function nextPollAt(
  { work, operation }: ResourceRecord,
  said: { retryAfterMs?: number },
  { now, policy }: Context,
): number {
  const startedAt = (work?.goal === 'cleanUp' ? work.sentAt : operation?.startedAt) ?? now;
  return now + pollDelayMs(now - startedAt, policy, said.retryAfterMs);
}
