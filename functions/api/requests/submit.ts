import {
  type Admission,
  type Answer,
  admit,
  beginUnlessRefused,
  type Change,
  denyAccess,
  isRefusalOfProtected,
  isSameAsCreation,
  noteUse,
  noteWanted,
  refuse,
} from '../../lifecycle/index.ts';
import { contextFor, type Services } from '../../shared/services.ts';
import { type Choice, decideAndStore } from '../../shared/update-record.ts';
import type { Snapshot } from '../../store/store.ts';
import { toChange } from './compare.ts';
import { fetchResource } from './fetch-resource.ts';
import { newOperation } from './new-operation.ts';
import { noteUseOf } from './note-use.ts';
import type { ChangeRequest } from './request.ts';
import { watch } from './watch.ts';

export interface Submitted {
  answer: Answer;
  /** It was a repeat, and the broker heard nothing of it. */
  absorbed: boolean;
}

/** A request is answered at once, or watches the operation that it began or joined. */
type Admitted = { answer: Answer } | { operationId: string; first: boolean } | 'recheck';

/** A request and its repeats all run this: begin the operation or join whoever has, then watch it for the answer. */
export async function submit(services: Services, request: ChangeRequest, rechecked = false): Promise<Submitted> {
  const { resource, acceptsIncomplete, receivedAt: since, platform } = request;
  const { result, read, started } = await decideAndStore(services, resource, (read) =>
    decide(services, request, read, rechecked),
  );
  if (result === 'recheck') {
    // What the fetch shows goes into the record, from which the request is then answered or begun.
    await fetchResource(services, request, noteWanted);
    return submit(services, request, true);
  }
  if ('answer' in result) return { answer: result.answer, absorbed: isFromRecord(result.answer) };

  const waiter = { ...result, acceptsIncomplete, since, answerWithinMs: platform.answerWithinMs };
  const answer = await watch(services, read, waiter, started);
  return answer === 'again' ? submit(services, request) : { answer, absorbed: !result.first };
}

async function decide(
  services: Services,
  request: ChangeRequest,
  read: Snapshot,
  rechecked: boolean,
): Promise<Choice<Admitted>> {
  const { broker } = request;
  const compared = await toChange(services, request, read);
  const change: Change =
    rechecked && compared.toCreation === 'same' ? { ...compared, toCreation: 'rechecked' } : compared;
  const admission = admit(read, change, contextFor(services, broker, read.record?.planId ?? request.planId));
  if (await noteWhatItUses(services, read, change, admission)) return 'readAgain';

  if (admission === 'recheck') return { result: admission };
  if (admission !== 'begin')
    return { result: 'answer' in admission ? admission : { operationId: admission.join.id, first: false } };

  const asked = await newOperation(services, request, read);
  if (typeof asked === 'string') return { result: { answer: refuse(asked) } };
  const { id, newPlanId, planId } = asked.operation;
  // A DELETE that names another plan must not get past the `deleteAfter` of the instance's own.
  const plan = change.kind === 'delete' ? (read.record?.planId ?? planId) : (newPlanId ?? planId);
  const { record: store, refusal } = beginUnlessRefused(read, asked, contextFor(services, broker, plan));
  return { store, result: refusal ? { answer: refusal } : { operationId: id, first: true } };
}

function isFromRecord(answer: Answer): boolean {
  return answer.kind !== 'refusal' && !(answer.kind === 'failure' && isRefusalOfProtected(answer.operation));
}

/** Gives whether it changed a record, in which case the request starts over. */
async function noteWhatItUses(
  services: Services,
  read: Snapshot,
  change: Change,
  admission: Admission,
): Promise<boolean> {
  if (change.kind === 'delete' || denyAccess(read, change, false)) return false;
  // A different PUT is no claim: its platform believes that the first one failed.
  const usesOwn = change.kind === 'update' || isSameAsCreation(change);
  const succeeds = typeof admission === 'object' && 'answer' in admission && admission.answer.kind === 'success';
  const note = change.kind === 'update' || succeeds ? noteUse : noteWanted;
  return (await noteUseOf(services, read.instance)) || (usesOwn && noteUseOf(services, read.record, note));
}
