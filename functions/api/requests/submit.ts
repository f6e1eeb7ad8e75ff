import { type Answer, admit, begin, type Change, denyAccess, refuse } from '../../lifecycle/index.ts';
import { comparableRequest } from '../../osb/same-request.ts';
import { contextFor, type Services } from '../../shared/services.ts';
import { ContentionError, snapshotOf, start, write } from '../../shared/update-record.ts';
import { resourceKey } from '../../store/keys.ts';
import type { Snapshot } from '../../store/store.ts';
import { textOf } from '../../support/json.ts';
import { claimIfUnclaimed } from './claim.ts';
import { prepareOrder } from './new-operation.ts';
import { type ChangeRequest, callerOf } from './request.ts';
import { watch } from './watch.ts';

export interface Submitted {
  answer: Answer;
  /** It was a repeat, and the broker heard nothing of it. */
  absorbed: boolean;
}

const MAX_ROUNDS = 20;

/** A request and its repeats all run this: claim the record or join whoever has, then watch it for the answer. */
export async function submit(services: Services, request: ChangeRequest): Promise<Submitted> {
  const { broker, resource, acceptsIncomplete } = request;
  const waiting = { acceptsIncomplete, since: request.receivedAt, answerWithinMs: request.platform.answerWithinMs };

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const read = await services.store.read(resource);
    const change = await toChange(services, request, read);
    if (await claimWhatItUses(services, read, change)) continue;

    const admission = admit(read, change, contextFor(services, broker, read.record?.planId ?? request.planId));
    if (admission !== 'begin') {
      if ('answer' in admission) return { answer: admission.answer, absorbed: admission.answer.kind !== 'refusal' };
      const answer = await watch(services, read, { ...waiting, operationId: admission.join.id, first: false }, true);
      if (answer === 'again') continue;
      return { answer, absorbed: true };
    }

    const order = await prepareOrder(services, request, read);
    if (typeof order === 'string') return { answer: refuse(order), absorbed: false };
    const { id, newPlanId, planId } = order.operation;
    const claimed = await write(
      services,
      read,
      begin(read.record, order, contextFor(services, broker, newPlanId ?? planId)),
    );
    if (!claimed) continue;
    const started = await start(services, claimed);
    const answer = await watch(services, snapshotOf(claimed), { ...waiting, operationId: id, first: true }, started);
    if (answer !== 'again') return { answer, absorbed: false };
  }
  throw new ContentionError('Other requests kept changing the record.');
}

async function toChange({ vault }: Services, request: ChangeRequest, { record }: Snapshot): Promise<Change> {
  const { kind, body, resource, acceptsIncomplete } = request;
  const same = record && body && comparableRequest(kind, body.json);
  const matches = async (stored: string | undefined): Promise<boolean> =>
    same !== undefined && vault.matches(resourceKey(resource), same, stored);
  const made = record?.creation?.fingerprint;
  const latest = record?.operation?.fingerprint;
  const sameAsCreation = await matches(made);
  return {
    ...callerOf(request),
    kind,
    acceptsIncomplete,
    incomplete:
      resource.bindingId === undefined && !(textOf(body?.json.organization_guid) && textOf(body?.json.space_guid)),
    sameAsCreation,
    sameAsLatest: latest === made ? sameAsCreation : await matches(latest),
  };
}

/** Gives whether it changed a record, in which case the request starts over. */
async function claimWhatItUses(services: Services, read: Snapshot, change: Change): Promise<boolean> {
  if (change.kind === 'delete' || denyAccess(read, change, false)) return false;
  const usesOwn = change.kind === 'update' || change.sameAsCreation;
  return (await claimIfUnclaimed(services, read.instance)) || (usesOwn && claimIfUnclaimed(services, read.record));
}
