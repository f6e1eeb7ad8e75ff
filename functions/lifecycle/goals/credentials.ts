import { causeOf } from '../record/cause.ts';
import type { Context, FetchReading } from '../record/context.ts';
import { addCause, schedule } from '../record/edit.ts';
import { isOperating } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { CREDENTIALS_LOST, succeed } from './create.ts';
import { fail } from './ending.ts';
import { nextPollAt } from './polling.ts';

// The step `fetch`: the broker has finished an asynchronous bind, and the guard gets its credentials.

/** Stored before each fetch. Some brokers give credentials once, so a fetch whose answer is lost must leave a trace. */
export function beforeFetch(record: ResourceRecord): ResourceRecord {
  if (!isOperating(record, 'create') || record.work.step.is !== 'fetch') return record;
  const { step, dueAt } = record.work;
  return schedule(record, { ...step, unheard: (step.unheard ?? 0) + 1 }, dueAt);
}

export function afterBindingFetched(
  record: Operating<'create'>,
  reading: FetchReading,
  context: Context,
): ResourceRecord {
  const { step } = record.work;
  if (step.is !== 'fetch') return record;
  const { kind, reply } = reading;
  const { unheard = 1 } = step;
  const mayBeLost = unheard > 1 || (record.operation.doubted && record.origin.is !== 'cleanedUp');
  if (kind === 'served' && mayBeLost) return fail(addCause(record, CREDENTIALS_LOST), context);
  if (kind === 'found' || kind === 'served') return succeed(record, 201, reply, context);
  const again = { ...step, unheard: reading.mayBeLost ? unheard : unheard - 1 };
  return schedule(addCause(record, causeOf('FetchFailed', reading)), again, nextPollAt(record, reading, context));
}
