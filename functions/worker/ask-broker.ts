import { readTimeoutMs } from '../config/config.ts';
import {
  afterAsk,
  afterCheckCreate,
  afterFetch,
  afterLookUp,
  afterPoll,
  type FetchReading,
  type PollReading,
  type ResourceRecord,
  type Sealed,
  shouldFetch,
} from '../lifecycle/index.ts';
import { readFetch, readPoll } from '../osb/reading.ts';
import type { Answered, Reply } from '../osb/reply.ts';
import { callBroker, openForwarded, sealTexts } from '../shared/broker-calls.ts';
import { fieldsOf } from '../shared/log-fields.ts';
import { contextOf } from '../shared/services.ts';
import { resourceKey } from '../store/keys.ts';
import { adoptInstanceOf } from './adopt-instance.ts';
import type { CurrentStep } from './current-step.ts';

// The tasks that only ask the broker something, and so need no sending mark.

type Decided = Promise<ResourceRecord | undefined>;

export async function poll(step: CurrentStep): Decided {
  const polling = step.record.work.step;
  const reading = await pollBroker(step, polling.is === 'poll' ? polling.brokerOperation : undefined);
  return step.apply((record, context) => afterPoll(record, reading, context));
}

export async function fetchBinding(step: CurrentStep): Decided {
  const reading = await fetchResource(step);
  return step.apply((record, context) => afterFetch(record, reading, context));
}

export async function ask(step: CurrentStep): Decided {
  const asking = step.record.work.step;
  const poll = asking.is === 'ask' && asking.pollFirst ? await pollBroker(step, undefined) : undefined;
  const fetch = shouldFetch(step.record, poll) ? await fetchResource(step) : undefined;
  return step.apply((record, context) => afterAsk(record, { poll, fetch }, context));
}

export async function lookUp(step: CurrentStep): Decided {
  const reading = await fetchResource(step);
  return step.apply((record, context, { instance }) => afterLookUp(record, instance, reading, context));
}

export async function checkCreate(step: CurrentStep): Decided {
  const reading = await pollBroker(step, step.record.unfinishedJob?.brokerOperation);
  return step.apply((record, context) => afterCheckCreate(record, reading, context));
}

async function pollBroker(step: CurrentStep, brokerOperation: Sealed | undefined): Promise<PollReading> {
  const operation = await step.services.vault.openText(resourceKey(step.record), brokerOperation);
  return read(step, 'poll', operation, readPoll);
}

async function fetchResource(step: CurrentStep): Promise<FetchReading> {
  const { services, record } = step;
  const subject = { binding: record.bindingId !== undefined, planId: record.operation?.planId };
  const reading = await read(step, 'fetch', undefined, (reply) => readFetch(reply, subject));
  if (reading.status === 200) await adoptInstanceOf(services, record);
  return reading;
}

async function read<Kind extends string>(
  step: CurrentStep,
  action: 'poll' | 'fetch',
  operation: string | undefined,
  judge: (reply: Reply) => Answered<Kind, string>,
): Promise<Answered<Kind, Sealed>> {
  const { services, broker, record } = step;
  const { headers } = await openForwarded(services, record);
  const { now, policy } = contextOf(services, record);
  const said = await callBroker(services, {
    broker,
    resource: record,
    action,
    query: { ...step.ids(), operation },
    forwarded: { headers, query: [] },
    hangUpAt: now + readTimeoutMs(policy),
    fields: fieldsOf(record),
    judge,
  });
  return sealTexts(services, record, said);
}
