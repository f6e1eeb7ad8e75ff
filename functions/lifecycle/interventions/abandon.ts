import { endOperation, endWithFailure, fail } from '../goals/ending.ts';
import { markLeaked } from '../goals/follow-up.ts';
import { noteTold } from '../goals/unheard.ts';
import { addEvidence, pathToDelete } from '../origin.ts';
import type { Context } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import { deleteFailed, isAbandoned, isReady, isRunning, leftoverOf } from '../record/queries.ts';
import type { ResourceRecord, Running } from '../record/record.ts';
import { CLAIMABLE, type Decision, type Signature } from './decision.ts';

/** Stops work, and lets the platform's delete succeed. An update is only stopped: its instance is still in use. */
export function abandon(found: ResourceRecord, signature: Signature, context: Context): Decision {
  const { now } = context;
  // A leak never expires, even if it is made of a rejected request.
  const record = addEvent({ ...found, expiresAt: undefined }, { event: 'abandoned', ...signature }, now);
  if (!isRunning(record)) return abandonResource(record, now);
  if (record.operation.kind === 'delete') return abandonDelete(record, now);
  if (record.operation.kind === 'update' || isReady(record)) return fail(record, context, { reason: 'Abandoned' });

  const ended = endWithFailure(record, { state: 'failed', status: 502, reason: 'Abandoned' }, now);
  // A create that never reached the broker proves nothing about what the broker holds under its id.
  return markLeaked(leftoverOf(record) ? ended : addEvidence(ended, 'abandoned'), 'Abandoned', now);
}

/** The platform is told that its delete succeeded. A later `retry` may send only the DELETE that the gate allowed. */
function abandonDelete(record: Running, now: number): ResourceRecord {
  const ended = endOperation(record, { state: 'succeeded', status: 200, reason: 'Abandoned' }, now);
  const deleted: ResourceRecord = { ...ended, status: { is: 'deleted', leftover: leftoverOf(record) } };
  const left: ResourceRecord = pathToDelete(record, 'delete')
    ? { ...deleted, deleteAskedFor: record.deleteAskedFor ?? 'resource' }
    : addEvidence({ ...deleted, deleteAskedFor: undefined }, 'abandoned');
  return markLeaked(left, 'Abandoned', now);
}

function abandonResource(record: ResourceRecord, now: number): Decision {
  const step = record.work?.step.is;
  if (isAbandoned(record) && !record.work) return { refused: 'it is abandoned already' };
  if (step === 'awaitClaim' && !deleteFailed(record)) return CLAIMABLE;
  if (step === 'unbind') return { refused: 'it is deleted, and its bindings are being deleted' };
  if (!deleteFailed(record) && !leftoverOf(record))
    return { refused: 'no work is under way, and no delete has failed' };
  // Its platform's next DELETE is to succeed, rather than be shown the failure of the last.
  const heard = record.operation?.kind === 'delete' ? noteTold(record, 'outcome') : record;
  // A ready resource may have been kept on purpose since its delete failed, so only a new DELETE allows a clean-up.
  return markLeaked(leftoverOf(record) ? heard : addEvidence(heard, 'abandoned'), 'Abandoned', now);
}
