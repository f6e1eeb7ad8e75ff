import type { Family, Operation, Refusal, ResourceRecord } from '../../lifecycle/index.ts';
import { admitPoll, describeFailure, describeProgress, wakeAt } from '../../lifecycle/index.ts';
import { type PollReading, readPoll } from '../../osb/reading.ts';
import type { Reply } from '../../osb/reply.ts';
import { contextFor, contextOf, type Services } from '../../shared/services.ts';
import { ContentionError, write } from '../../shared/update-record.ts';
import { resourceKey } from '../../store/keys.ts';
import { reportError } from '../../telemetry/report-error.ts';
import { passThrough } from './pass-through.ts';
import { callerOf, type ResourceRequest, requestFields } from './request.ts';

export interface Progress {
  state: 'in progress' | 'succeeded' | 'failed';
  description?: string;
  instanceUsable?: boolean;
  updateRepeatable?: boolean;
  retryAfterMs?: number;
}

export type Polled = { refusal: Refusal } | { progress: Progress } | { reply: Reply };

const MAX_ROUNDS = 10;
const STATES: Partial<Record<PollReading['kind'], Progress['state']>> = { succeeded: 'succeeded', failed: 'failed' };

export async function lastOperation(
  services: Services,
  request: ResourceRequest,
  operationId: string | undefined,
): Promise<Polled> {
  try {
    return await answerPoll(services, request, operationId);
  } catch (error) {
    // Some platforms fail an operation for good on a poll that is not 200.
    reportError(services.telemetry, error, requestFields(request));
    return { progress: { state: 'in progress', description: 'The guard cannot read its records at the moment.' } };
  }
}

async function answerPoll(
  services: Services,
  request: ResourceRequest,
  operationId: string | undefined,
): Promise<Polled> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const read = await services.store.read(request.resource);
    const source = admitPoll(
      read,
      callerOf(request),
      operationId,
      contextFor(services, request.broker, read.record?.planId),
    );
    if (source === 'broker' || source === 'imported') return askBroker(services, request, read, operationId, source);
    if ('refusal' in source) return source;
    if (source.record === read.record || (await write(services, read, source.record))) {
      return { progress: await progressOf(services, source.record, source.operation) };
    }
  }
  throw new ContentionError('Other requests kept changing the record.');
}

async function progressOf(services: Services, record: ResourceRecord, operation: Operation): Promise<Progress> {
  const { outcome, description, firstCause, lastCause, kind } = operation;
  const texts = [description, firstCause?.text, lastCause?.text, record.work?.pollCause?.text];
  const reveal = await services.vault.reveal(resourceKey(record), texts);
  if (outcome?.state === 'succeeded') return { state: 'succeeded', description: description && reveal(description) };
  if (outcome) {
    return {
      state: 'failed',
      description: describeFailure(operation, reveal),
      instanceUsable: kind !== 'create' && record.bindingId === undefined ? outcome.instanceUsable : undefined,
      updateRepeatable: kind === 'update' ? outcome.updateRepeatable : undefined,
    };
  }
  const { now, policy } = contextOf(services, record);
  // A call in flight may end at any moment.
  const retryAfterMs = record.call ? policy.poll.minMs : Math.min((wakeAt(record) ?? now) - now, policy.poll.maxMs);
  return { state: 'in progress', description: describeProgress(record, operation, now, reveal), retryAfterMs };
}

/** An imported instance may have an operation from before the guard. Where the broker knows of none, it is simply there. */
async function askBroker(
  services: Services,
  request: ResourceRequest,
  family: Family,
  operation: string | undefined,
  source: 'broker' | 'imported',
): Promise<Polled> {
  const reply = await passThrough(services, request, family, 'poll', operation);
  const { kind, text, instanceUsable, updateRepeatable, retryAfterMs } = readPoll(reply);
  if (source === 'broker' && reply.status !== 200) return { reply };
  // A broker that has reported a job has the route, so then such a 404 is a router's.
  const routeless = reply.noSuchRoute && !family.record?.stray;
  if (source === 'imported' && (routeless || kind === 'gone' || kind === 'missing' || kind === 'refused'))
    return { progress: { state: 'succeeded' } };
  const hints = kind === 'failed' ? { instanceUsable, updateRepeatable } : {};
  return { progress: { state: STATES[kind] ?? 'in progress', description: text, retryAfterMs, ...hints } };
}
