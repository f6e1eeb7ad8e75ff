import { hasSignOfOlder } from '../origin.ts';
import type { Context } from '../record/context.ts';
import { isObserving, isReady, reviewOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { describeCause } from '../words/causes.ts';
import { stillOpen } from './state.ts';

/** An observed create that failed, and whose remains the guard would have deleted and its platform has not. */
export function failedCreateLeft(record: ResourceRecord, context: Context): { at: number; cause: string } | undefined {
  const { doubt, pending, twice } = stillOpen(record, context);
  if (twice?.cause)
    return { at: twice.at, cause: `${describeCause(twice.cause)} A repeat succeeded, so there may be two.` };
  if (!isObserving(record) || !reviewOf(record, context) || isReady(record) || hasSignOfOlder(record)) return undefined;
  if (doubt?.is !== 'createFailed' || pending.some(({ kind }) => kind === 'create')) return undefined;
  const failure = doubt.cause ? describeCause(doubt.cause) : 'The guard stopped before it heard the answer.';
  const unconfirmed =
    pending.some(({ job }) => job) && "The platform's delete was accepted, and not polled to its end.";
  const early = record.status.is === 'deleted' && "The platform's delete came while the create could still land.";
  return { at: doubt.at, cause: [failure, early || unconfirmed].filter(Boolean).join(' ') };
}
