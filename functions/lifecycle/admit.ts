import { type Caller, denyAccess, type Family, ownHistory } from './access.ts';
import { type Answer, type Refusal, refuse } from './answer.ts';
import type { Context } from './edit.ts';
import type { Operation, OperationKind, ResourceRecord } from './record.ts';
import { findOperation, isKnown, running } from './state.ts';
import { answerFailure } from './wait.ts';

export interface Change extends Caller {
  kind: OperationKind;
  acceptsIncomplete: boolean;
  /** It lacks a field that the spec requires. */
  incomplete: boolean;
  /** Whether it is the same request as the one that made the resource, and as the latest one. */
  sameAsCreation: boolean;
  sameAsLatest: boolean;
}

/** Start an operation, share the one that is there (running or ended), or answer at once. */
export type Admission = 'begin' | { join: Operation } | { answer: Answer };

const deny = (refusal: Refusal): Admission => ({ answer: refuse(refusal) });
const GONE: Admission = { answer: { kind: 'success', status: 410 } };

/** The table of requests. */
export function admit(family: Family, change: Change, moment: Context): Admission {
  const history = ownHistory(family, change);
  const refusal = denyAccess(family, change, change.kind === 'create');
  if (refusal === 'NotAdopter' && change.kind === 'delete' && history?.creation && !change.resource.bindingId)
    return GONE;
  if (refusal) return deny(refusal);
  if (change.kind === 'delete') return admitDelete(family.record, history);

  const latest = change.sameAsLatest && history?.operation?.kind === change.kind ? history.operation : undefined;
  const subject = change.kind === 'update' ? family.record : family.instance;
  if (subject && subject.standing !== 'ready' && subject.standing !== 'unknown') {
    return deny(running(subject) ? 'InstanceBusy' : 'InstanceGone');
  }
  if (latest && (!latest.outcome || isReplayed(latest, change, moment))) return { join: latest };
  if (change.kind === 'update') return running(family.record) ? deny('Busy') : 'begin';

  const admission = admitCreate(family.record, latest, change, moment);
  const parent = running(family.instance);
  return admission === 'begin' && parent && parent.kind !== 'update' ? deny('InstanceBusy') : admission;
}

/** A rejection, or the success of an update, stands for its repeats for a short while. */
function isReplayed({ kind, outcome, acceptsIncomplete }: Operation, change: Change, moment: Context): boolean {
  if (!outcome || !isRecent(outcome.at, moment)) return false;
  if (outcome.state === 'rejected') return acceptsIncomplete === change.acceptsIncomplete;
  return kind === 'update' && outcome.state === 'succeeded';
}

function admitCreate(
  record: ResourceRecord | undefined,
  latest: Operation | undefined,
  change: Change,
  moment: Context,
): Admission {
  if (!record) return 'begin';
  const conflict = deny(change.incomplete ? 'Incomplete' : 'Conflict');
  const operation = running(record);
  if (operation) return operation.kind === 'create' ? conflict : deny('Busy');
  if (record.standing !== 'ready' && moment.now < (record.overtakenUntil ?? 0)) return deny('Overtaken');

  switch (record.standing) {
    case 'unknown':
    case 'deleted':
      return record.work ? deny('StillCleaning') : 'begin';
    case 'ready':
      if (record.creation) {
        return change.sameAsCreation
          ? { answer: { kind: 'success', status: 200, reply: record.creation.reply } }
          : conflict;
      }
      // It was adopted, so only the broker can say whether the request matches.
      return latest?.outcome?.state === 'failed' ? repeatFailed(latest, true, change, moment) : 'begin';
    case 'failed':
      // Only its platform's DELETE takes the bindings of its earlier life along.
      if (record.bindingsLeft) return deny('StillCleaning');
      if (latest) return repeatFailed(latest, !record.leftover, change, moment);
      return record.leftover ? deny('StillCleaning') : 'begin';
    case 'leaked': {
      const create = change.sameAsCreation ? findOperation(record, record.creation?.operationId) : undefined;
      return create && create.outcome?.state !== 'succeeded' ? repeatFailed(create, false, change, moment) : conflict;
    }
  }
}

/** A platform that polls must be able to learn of the failure. One that can't may try again once that is safe. */
function repeatFailed(create: Operation, clean: boolean, change: Change, moment: Context): Admission {
  const answer = answerFailure(create, change.acceptsIncomplete);
  return answer.kind === 'failure' && clean && !isRecent(create.outcome?.at ?? 0, moment) ? 'begin' : { answer };
}

function admitDelete(record: ResourceRecord | undefined, history: ResourceRecord | undefined): Admission {
  const operation = running(record);
  if (operation?.kind === 'delete') return { join: operation };
  if (operation?.kind === 'update') return deny('Busy');
  if (record?.standing === 'deleted') return GONE;
  const last = (isKnown(record) ? record : history)?.operation;
  return last?.promised && last.outcome?.state !== 'succeeded' ? { join: last } : 'begin';
}

function isRecent(at: number, { now, policy }: Context): boolean {
  return now < at + policy.replayWindowMs;
}
