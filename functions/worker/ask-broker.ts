import type { FetchReading, PollReading, ResourceRecord, Sealed } from '../lifecycle/index.ts';
import {
  afterAsk,
  afterCheckCreate,
  afterFetch,
  afterLookUp,
  afterPoll,
  expire,
  readTimeoutMs,
  shouldFetch,
} from '../lifecycle/index.ts';
import { readFetch, readPoll } from '../osb/reading.ts';
import type { Reply, Said } from '../osb/reply.ts';
import { callBroker, openForwarded, sealSaid } from '../shared/broker-calls.ts';
import { contextOf } from '../shared/services.ts';
import { fieldsOf } from '../shared/update-record.ts';
import { resourceKey } from '../store/keys.ts';
import { adoptInstanceOf } from './adopt-instance.ts';
import type { Turn } from './current-step.ts';

// The tasks that only ask the broker something, and so need no sending mark.

type Decided = Promise<ResourceRecord | undefined>;

export async function poll(turn: Turn): Decided {
  const reading = await pollBroker(turn, turn.work.brokerOperation);
  return turn.decide((record, moment) => expire(afterPoll(record, reading, moment), moment));
}

export async function fetchBinding(turn: Turn): Decided {
  const reading = await fetchResource(turn);
  return turn.decide((record, moment) => expire(afterFetch(record, reading, moment), moment));
}

export async function ask(turn: Turn): Decided {
  const poll = turn.work.mayBeAccepted ? await pollBroker(turn, undefined) : undefined;
  const fetch = shouldFetch(turn.record, poll) ? await fetchResource(turn) : undefined;
  return turn.decide((record, moment) => afterAsk(record, { poll, fetch }, moment));
}

export async function lookUp(turn: Turn): Decided {
  const reading = await fetchResource(turn);
  return turn.decide((record, moment, { instance }) => afterLookUp(record, instance, reading, moment));
}

export async function checkCreate(turn: Turn): Decided {
  const reading = await pollBroker(turn, turn.record.unfinished?.brokerOperation);
  return turn.decide((record, moment) => afterCheckCreate(record, reading, moment));
}

async function pollBroker(turn: Turn, brokerOperation: Sealed | undefined): Promise<PollReading> {
  const operation = await turn.services.vault.openText(resourceKey(turn.record), brokerOperation);
  return read(turn, 'poll', operation, readPoll);
}

async function fetchResource(turn: Turn): Promise<FetchReading> {
  const { services, record } = turn;
  const subject = { binding: record.bindingId !== undefined, planId: record.operation?.planId };
  const reading = await read(turn, 'fetch', undefined, (reply) => readFetch(reply, subject));
  if (reading.status === 200) await adoptInstanceOf(services, record);
  return reading;
}

async function read<Kind extends string>(
  turn: Turn,
  action: 'poll' | 'fetch',
  operation: string | undefined,
  judge: (reply: Reply) => Said<Kind, string>,
): Promise<Said<Kind, Sealed>> {
  const { services, broker, record } = turn;
  const { headers } = await openForwarded(services, record);
  const { now, policy } = contextOf(services, record);
  const said = await callBroker(services, {
    broker,
    resource: record,
    action,
    query: { ...turn.ids(), operation },
    forwarded: { headers, query: [] },
    hangUpAt: now + readTimeoutMs(policy),
    fields: fieldsOf(record),
    judge,
  });
  return sealSaid(services, record, said);
}
