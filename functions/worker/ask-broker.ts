import { servesFetches } from '../catalog/catalog.ts';
import { readTimeoutMs } from '../config/config.ts';
import {
  afterAsk,
  afterCheckCreate,
  afterFetch,
  afterLookUp,
  afterPoll,
  beforeFetch,
  type Checked,
  type FetchReading,
  hasLasted,
  type LookedUp,
  mayGiveUpLookUp,
  type PollReading,
  type ResourceRecord,
  type Sealed,
  shouldFetch,
  shouldPoll,
  type Working,
} from '../lifecycle/index.ts';
import { readFetch, readPoll } from '../osb/reading.ts';
import type { Answered, Reply } from '../osb/reply.ts';
import { type Check404, callBroker, openForwarded, sealTexts, type WithSealedTexts } from '../shared/broker-calls.ts';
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
  const checked = reading.kind === 'missing' ? await checkMissing(step) : {};
  return step.apply((record, context) => afterPoll(record, { ...reading, ...checked }, context));
}

export async function fetchBinding(before: CurrentStep): Decided {
  const { step, record } = await before.applyAndGoOn(beforeFetch);
  if (!step) return record;
  const reading = await fetchResource(step);
  return step.apply((record, context) => afterFetch(record, reading, context));
}

export async function ask(step: CurrentStep): Decided {
  const poll = shouldPoll(step.record) ? await pollBroker(step, undefined) : undefined;
  const fetch = shouldFetch(step.record, poll) ? await fetchResource(step) : undefined;
  return step.apply((record, context) => afterAsk(record, { poll, fetch }, context));
}

export async function lookUp(step: CurrentStep): Decided {
  const looked = await fetchBeforeCreate(step);
  return step.apply((record, context, { instance }) => afterLookUp(record, { ...looked, instance }, context));
}

export async function fetchBeforeCreate(step: CurrentStep): Promise<LookedUp> {
  const { services, broker, record } = step;
  const [reading, generation] = await Promise.all([fetchPastRouter(step), services.tableGeneration()]);
  if (reading.kind !== 'unanswered' || !mayGiveUpLookUp(record)) return { reading, generation };
  const { headers } = await openForwarded(services, record);
  const hangUpAt = services.clock.now() + readTimeoutMs(broker.policy);
  return { reading, generation, brokerIsUp: await services.catalogs.answers(broker, headers, hangUpAt) };
}

/** A 404 page, and then a catalog: the broker may lack the route, or have come back from a deploy between the two. */
async function fetchPastRouter(step: CurrentStep): Promise<FetchReading> {
  const first = await fetchResource(step);
  if (first.kind !== 'unclear' || first.status !== 404) return first;
  const second = await fetchResource(step, 'json');
  return second.status === 404 ? first : second;
}

/** Fetches the resource if a 404 to its delete is about to count as "gone", unless the catalog offers no such fetch. */
export async function checkMissing(step: CurrentStep, hangUpAt?: number): Promise<Checked> {
  const { services, broker, record } = step;
  const deleting = record.work.goal === 'delete' || record.work.goal === 'cleanUp';
  if (!deleting || !hasLasted(record, contextOf(services, record))) return {};
  const offering = (await services.catalogs.stored(broker))?.offerings.get(step.ids().service_id ?? '');
  if (offering && !servesFetches(offering, record)) return { fetched: { kind: 'unclear' } };
  const { kind, status } = await read(step, 'fetch', undefined, (reply) => readFetch(reply, subjectOf(record)), {
    hangUpAt,
  });
  return { fetched: { kind, status } };
}

export async function checkCreate(step: CurrentStep): Decided {
  const reading = await pollBroker(step, step.record.unfinishedJob?.brokerOperation);
  return step.apply((record, context) => afterCheckCreate(record, reading, context));
}

async function pollBroker(step: CurrentStep, brokerOperation: Sealed | undefined): Promise<PollReading> {
  const operation = await step.services.vault.openText(resourceKey(step.record), brokerOperation);
  return read(step, 'poll', operation, readPoll);
}

async function fetchResource(step: CurrentStep, check404?: Check404): Promise<FetchReading> {
  const { services, record } = step;
  const reading = await read(step, 'fetch', undefined, (reply) => readFetch(reply, subjectOf(record)), { check404 });
  if (reading.status === 200) await adoptInstanceOf(services, record);
  return reading;
}

/** Every new instance's look-up gets a 404, which is not worth a catalog each unless it looks like a router's. */
function check404For({ work, bindingId }: Working, action: 'poll' | 'fetch'): Check404 {
  if (action === 'poll') return 'json';
  return work.step.is === 'lookUp' && bindingId === undefined ? 'text' : 'any';
}

function subjectOf({ bindingId, operation }: ResourceRecord): { binding: boolean; planId?: string } {
  return { binding: bindingId !== undefined, planId: operation?.planId };
}

async function read<Heard extends Answered<string, string>>(
  step: CurrentStep,
  action: 'poll' | 'fetch',
  operation: string | undefined,
  judge: (reply: Reply) => Heard,
  { hangUpAt = Number.POSITIVE_INFINITY, check404 }: { hangUpAt?: number; check404?: Check404 } = {},
): Promise<WithSealedTexts<Heard>> {
  const { services, broker, record } = step;
  const forwarded = await openForwarded(services, record);
  const { now, policy } = contextOf(services, record);
  const said = await callBroker(services, {
    broker,
    resource: record,
    action,
    query: { ...step.ids(), operation },
    forwarded,
    hangUpAt: Math.min(hangUpAt, now + readTimeoutMs(policy)),
    fields: fieldsOf(record),
    check404: check404 ?? check404For(record, action),
    judge,
  });
  return sealTexts(services, record, said);
}
