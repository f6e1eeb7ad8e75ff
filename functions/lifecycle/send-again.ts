import { backoffMs, pastAnswer } from './due.ts';
import { type Context, schedule } from './edit.ts';
import { fail } from './end.ts';
import type { ResourceRecord } from './record.ts';
import { running } from './state.ts';

/** Past the time by which its platform needed an answer, a create or update gets no more attempts. */
export function isOutOfAttempts(record: ResourceRecord, now: number): boolean {
  const operation = running(record);
  return operation !== undefined && operation.kind !== 'delete' && !operation.retried && pastAnswer(operation, now);
}

/** Backs off, and then sends the same call again. */
export function sendAgain(record: ResourceRecord, moment: Context, retryAfterMs?: number): ResourceRecord {
  const { work, operation } = record;
  const cleaning = work?.goal === 'cleanUp';
  if (!cleaning && isOutOfAttempts(record, moment.now)) return fail(record, moment, { reason: 'AnswerDeadline' });
  const failures = (cleaning ? work.calls : operation?.attempts) ?? 0;
  const step = work?.goal === 'create' && operation?.lookFirst ? 'lookUp' : 'send';
  return schedule(record, step, moment.now + backoffMs(failures, moment, retryAfterMs), { brokerOperation: undefined });
}
