import { describe, expect, it } from 'vitest';
import { demoCatalog, eventually, HALF_MADE, KINDS, MANUAL, SYNC, useSubjects } from '../../harness/index.ts';

const TICKET = { acme_ticket: 'T-17' };
const COST = { acme_cost: { euros: 3 } };
const EU = { query: { region: 'eu west&1' } };

describe.concurrent('fields that the spec lacks reach the platform', () => {
  const newSubject = useSubjects();

  it.for(KINDS)('in a 202 and its polls: %s', async (kind) => {
    const subject = await newSubject(kind);
    const { create, poll } = subject.endpoints;
    subject.broker.next(create, { ...MANUAL, body: TICKET }).always(poll, { body: { state: 'in progress', ...COST } });

    const answer = await subject.put();
    expect(answer).toMatchObject({ status: 202, json: TICKET });
    // The guard asks again only when it has stored the first answer.
    await subject.called('poll', 2);
    expect((await subject.poll(answer)).json).toMatchObject({ state: 'in progress', ...COST });

    subject.broker.finish(subject.id);
    subject.broker.always(poll, { body: { state: 'succeeded', acme_cost: 4 } });
    expect(await subject.outcomeOf(answer)).toMatchObject({ state: 'succeeded', acme_cost: 4 });
  });

  it.for(KINDS)('in the answers to a create, its repeat and a delete: %s', async (kind) => {
    const subject = await newSubject(kind);
    const { create, delete: remove } = subject.endpoints;
    subject.broker.next(create, { body: { credentials: { password: 'p' }, ...TICKET } }).next(remove, { body: COST });

    const answers = [await subject.put(), await subject.put(), await subject.delete()];

    expect(answers.map(({ json }) => json)).toMatchObject([TICKET, TICKET, COST]);
  });

  it.for([
    [200, 200],
    [202, 202],
    [400, 400],
    [500, 502],
  ])('in the answer to an update that the broker answers %i', async ([status, answered]) => {
    const subject = await newSubject('instance');
    await subject.create();
    subject.broker.next('update', { status, body: TICKET }).always('pollInstance', { body: { state: 'in progress' } });

    expect(await subject.patch()).toMatchObject({ status: answered, json: TICKET });
  });

  it('as does an empty object that clears the labels', async () => {
    const subject = await newSubject('instance', { broker: { retrievable: true } });
    subject.broker.next('provision', { body: { metadata: { labels: { tier: 'gold' } } } });
    await subject.create();
    subject.broker.next('update', { body: { metadata: { labels: {} } } }).always('fetchInstance', { status: 500 });

    expect((await subject.patch()).json).toEqual({ metadata: { labels: {} } });
    expect((await subject.fetch()).text).not.toContain('gold');
  });
});

describe.concurrent('query parameters that the spec lacks reach the broker', () => {
  const newSubject = useSubjects();

  it.for(KINDS)('with the clean-up of a failed create: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { onDoubt: 'clean-and-fail' } });
    const { create, delete: remove } = subject.endpoints;
    subject.broker.next(create, HALF_MADE).always(remove, ({ query }) => (query.region ? undefined : { status: 410 }));

    await subject.put({ ...EU, ...SYNC });

    await subject.settlesAs('failed');
    expect(subject.copies).toBe(0);
  });

  it.for(KINDS)('with every call made for the request: %s', async (kind) => {
    const subject = await newSubject(kind);
    const before = subject.broker.calls().length;
    subject.broker.next(subject.endpoints.create, { status: 429 }, { async: { durationMs: 50 } });

    expect((await subject.outcomeOf(subject.put(EU))).state).toBe('succeeded');
    await subject.fetch(EU);

    const calls = subject.broker.calls().slice(before);
    expect(calls.map(({ endpoint }) => endpoint)).toContain(subject.endpoints.poll);
    expect(calls.filter(({ query }) => query.region !== EU.query.region).map(({ endpoint }) => endpoint)).toEqual([]);
  });

  it('with a poll or a fetch that is passed through', async () => {
    const subject = await newSubject('instance');
    subject.broker.seed(subject.id);

    await subject.platform.poll(subject.id, EU);
    await subject.fetch(EU);

    expect([...subject.calls('poll'), ...subject.calls('fetch')]).toMatchObject([EU, EU]);
  });

  it('with the catalog, which is then neither stored nor shared', async () => {
    const { broker, platform } = await newSubject('instance');
    const regional = { body: demoCatalog({ name: 'only-in-eu' }) };
    broker.always('catalog', ({ query }) => (query.region ? regional : undefined));
    await platform.catalog();

    const gate = broker.gate('catalog', regional);
    const pending = platform.catalog(EU);
    expect(await gate.reached).toMatchObject(EU);
    const plain = platform.catalog();
    await eventually(() => expect(broker.calls('catalog')).toHaveLength(3));
    expect((await plain).text).not.toContain('only-in-eu');
    gate.release();
    expect((await pending).text).toContain('only-in-eu');

    broker.always('catalog', { status: 500 });
    expect(await platform.catalog()).toMatchObject({ status: 200, json: demoCatalog() });
  });
});
