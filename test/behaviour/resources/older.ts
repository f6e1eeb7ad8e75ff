import { describe, expect, it } from 'vitest';
import { abandon, resolve } from '../../../functions/lifecycle/index.ts';
import { find } from '../../../operator/records.ts';
import {
  DIFFERENT,
  demoCatalog,
  FAILS_LATER,
  type Fault,
  KINDS,
  MANUAL,
  NEAR_DEADLINE,
  NEAR_DEADLINE_MS,
  REFUSES,
  type Subject,
  SYNC,
  statuses,
  storedItem,
  useSubjects,
} from '../../harness/index.ts';

const ERROR = { status: 500, body: { description: 'it exists' } };
const NO_ROUTE = { status: 404, text: '<pre>Cannot GET</pre>' };
const breaksOff = (status: number): Fault => ({
  respond: (response) => response.writeHead(status, { 'content-length': 50 }).write('{"', () => response.destroy()),
});

describe.concurrent('a resource older than the guard', () => {
  const newSubject = useSubjects();

  it.for(KINDS)('has its polls and fetches passed through, and its DELETE sent: %s', async (kind) => {
    const subject = await newSubject(kind);
    expect(statuses([await subject.poll(), await subject.fetch()])).toEqual([404, 404]);
    subject.broker.seed(subject.id);
    subject.broker.next(subject.endpoints.poll, { status: 410 }, { status: 200, body: { state: 'in progress' } });

    expect((await subject.platform.poll(subject.id, { query: { operation: 'a b&c' } })).status).toBe(410);
    expect(subject.calls('poll').at(-1)?.query.operation).toBe('a b&c');
    expect((await subject.poll()).json.state).toBe('in progress');
    expect(statuses([await subject.fetch(), await subject.delete()])).toEqual([200, 200]);
    expect(subject.copies).toBe(0);
  });

  it.for([
    ['an update', (subject: Subject) => subject.patch()],
    ['a bind', (subject: Subject) => subject.newBinding().put()],
  ] as const)('is adopted by %s that succeeds', async ([, use]) => {
    const subject = await newSubject('instance');
    subject.broker.seed(subject.id);

    expect((await use(subject)).status).toBeLessThan(202);
    expect(await subject.record()).toMatchObject({ standing: 'ready', adopted: true, owner: subject.scene.name });
  });

  it.for<[string, Fault, number]>([
    ['500', ERROR, 502],
    ['409', { status: 409 }, 409],
    ['400', REFUSES, 400],
    ['nothing', { drop: true }, 502],
    ['200', { status: 200 }, 200],
  ])('once imported, gets one PUT and stays ready when the broker answers %s', async ([, fault, status]) => {
    const subject = await newSubject('instance');
    await subject.import();
    subject.broker.always('provision', fault).always('fetchInstance', { status: 404 });

    expect((await subject.put(SYNC)).status).toBe(status);
    await subject.settlesAs('ready');
    expect([subject.sent, subject.copies]).toEqual(['PUT', 1]);
  });

  it.for(['resend', 'hold'])('once imported, fails a PUT in doubt even under onDoubt: %s', async (onDoubt) => {
    const subject = await newSubject('instance', { policy: { onDoubt } });
    await subject.import();
    subject.broker.next('provision', ERROR);

    expect((await subject.put(SYNC)).status).toBe(502);
    expect([await subject.state(), subject.sent]).toEqual(['ready', 'PUT']);
  });

  it('once imported, is not cleaned up after a PUT that fails later', async () => {
    const subject = await newSubject('instance');
    await subject.import();
    subject.broker.next('provision', FAILS_LATER);

    expect((await subject.outcomeOf(subject.put())).state).toBe('failed');
    await subject.settlesAs('ready');
    expect(subject.sent).toBe('PUT');
  });

  it('once imported, is polled at the broker until it has an operation of its own', async () => {
    const subject = await newSubject('instance');
    await subject.import();
    subject.broker.always('pollInstance', { status: 200, body: { state: 'in progress' } });

    expect((await subject.poll()).json.state).toBe('in progress');
    await subject.patch();
    expect((await subject.poll()).json.state).toBe('succeeded');
  });

  it('once imported, polls as succeeded at a broker without the route, but not behind a lost one', async () => {
    const subject = await newSubject('instance');
    await subject.import();
    subject.broker.always('pollInstance', NO_ROUTE).next('catalog', NO_ROUTE);

    expect([(await subject.poll()).json.state, (await subject.poll()).json.state]).toEqual([
      'in progress',
      'succeeded',
    ]);
  });

  it.for<[Fault, number, string]>([
    [NO_ROUTE, 404, 'Broker answered 404.'],
    [{ status: 429, headers: { 'retry-after': '7' } }, 429, 'Broker answered 429.'],
    [{ status: 401 }, 502, "Broker answered 401 to the guard's login."],
    [{ status: 200, text: 'junk' }, 502, 'Broker answered 200 in a form that the spec does not allow.'],
  ])('has a fetch that meets %j answered %i', async ([fault, status, description]) => {
    const subject = await newSubject('instance');
    subject.broker.next('fetchInstance', fault);

    const answer = await subject.fetch();
    expect([answer.status, answer.json]).toEqual([status, { description }]);
    expect(answer.headers['retry-after']).toBe(fault.headers?.['retry-after']);
  });

  it("has a lost route's 404 answered 502, without the router's words", async () => {
    const subject = await newSubject('instance');
    subject.broker.always('any', { status: 404, text: "Requested route ('pg.internal') does not exist." });

    for (const { status, json } of [await subject.fetch(), await subject.poll()])
      expect([status, json]).toEqual([502, { description: 'Broker answered 404.' }]);
  });

  it('stays remembered after keepFor', async () => {
    const subject = await newSubject('instance', { policy: { keepFor: '1ms' } });
    subject.broker.seed(subject.id);
    await subject.fetch();
    subject.broker.always('fetchInstance', ERROR).always('provision', ERROR);

    expect(await storedItem(subject.scene.guard.services, subject.resource)).not.toHaveProperty('expiresAtSeconds');
    expect(subject.scene.guard.logs('stateChange', { instanceId: subject.id.instanceId })).toEqual([]);
    await subject.put(SYNC);
    await subject.settlesAs('leaked');
  });

  it('lists a failed bind as leaked where a look-up gets 200 with nothing in it', async () => {
    const instance = await newSubject('instance');
    await instance.import();
    const binding = instance.newBinding();
    instance.broker.always('fetchBinding', { status: 200 }).next('bind', { ...ERROR, apply: true });

    await binding.put(SYNC);
    await binding.settlesAs('leaked');
    expect(binding.sent).toBe('PUT');
  });

  it('has its bindings looked up before a bind, and never cleaned up if found', async () => {
    const instance = await newSubject('instance');
    await instance.import();
    const [old, fresh] = [instance.newBinding(), instance.newBinding()];
    instance.broker.seed(old.id);
    instance.broker.next('bind', ERROR, { ...ERROR, apply: true });

    await old.put(SYNC);
    await old.settlesAs('ready');
    expect([old.calls('delete'), old.copies]).toEqual([[], 1]);
    await fresh.create();
    expect(instance.broker.calls('any', fresh.id)[0]?.endpoint).toBe('fetchBinding');
    expect(fresh.copies).toBe(1);
  });

  it('does not take a failed look-up for a missing binding', async () => {
    const instance = await newSubject('instance');
    await instance.import();
    const old = instance.newBinding();
    instance.broker.seed(old.id);
    instance.broker.always('fetchBinding', { status: 404, text: 'no route' }).next('bind', ERROR);

    await old.put(SYNC);
    await old.settlesAs('leaked');
    expect([old.calls('delete'), old.copies]).toEqual([[], 1]);
  });

  describe.for(KINDS)('that a PUT for the %s may have met', (kind) => {
    it.for<[string, Fault[], number, string, 'rejected' | 'failed' | 'leaked']>([
      ['409', [{ status: 409 }], 409, 'PUT', 'rejected'],
      ['a malformed 200', [{ status: 200, text: '<html>' }], 502, 'PUT', 'failed'],
      ['a 409 that breaks off', [breaksOff(409)], 409, 'PUT', 'rejected'],
      ['a 200 that breaks off', [breaksOff(200)], 502, 'PUT', 'leaked'],
      ['409 after doubt', [ERROR, { status: 409 }], 409, 'PUT PUT', 'leaked'],
      ['a malformed 200 after doubt', [ERROR, { status: 200, text: '[]' }], 502, 'PUT PUT', 'leaked'],
    ])('is neither deleted nor tried again on %s', async ([, faults, status, sent, state]) => {
      const subject = await newSubject(kind, { policy: { onDoubt: 'resend' } });
      subject.broker.seed(subject.id);
      subject.broker.always(subject.endpoints.fetch, ERROR).next(subject.endpoints.create, ...faults);

      expect((await subject.put(SYNC)).status).toBe(status);
      await subject.settlesAs(state);
      expect([subject.sent, subject.copies]).toEqual([sent, 1]);
    });
  });

  it.for([
    ['a PUT met 409', (subject: Subject) => subject.put(DIFFERENT), 'provision', { status: 409 }],
    ['a PATCH was refused', (subject: Subject) => subject.patch(), 'update', REFUSES],
    ['a DELETE was refused', (subject: Subject) => subject.delete(), 'deprovision', REFUSES],
  ] as const)('is not cleaned up by a failed PUT after %s', async ([, earlier, endpoint, refusal]) => {
    const subject = await newSubject('instance', { policy: { settleFor: '1ms' } });
    subject.broker.seed(subject.id);
    await subject.platform.catalog();
    subject.broker.always('fetchInstance', ERROR).next(endpoint, refusal);
    await earlier(subject);
    const before = subject.sent;
    subject.broker.always('provision', ERROR);

    expect((await subject.put(SYNC)).status).toBe(502);
    await subject.settlesAs('leaked');
    expect([subject.sent, subject.copies]).toEqual([`${before} PUT`, 1]);
  });

  it.for<[string, Fault, (instance: Subject, binding: Subject) => Promise<unknown>]>([
    ['a fetch', {}, (instance) => instance.fetch()],
    ['a poll', { status: 200, body: { state: 'succeeded' } }, (instance) => instance.poll()],
    ["a binding's fetch", {}, (_, binding) => binding.fetch()],
    ['an unbind', {}, (_, binding) => binding.delete()],
    ['a bind that is still running', MANUAL, (instance) => instance.newBinding().put()],
    ['a bind that met 409', { status: 409 }, (instance) => instance.newBinding().put()],
    ['a bind that was refused', REFUSES, (instance) => instance.newBinding().put()],
  ])('is not cleaned up by a failed PUT after %s showed it', async ([, fault, show]) => {
    const instance = await newSubject('instance');
    const binding = instance.newBinding();
    for (const { id } of [instance, binding]) instance.broker.seed(id);
    instance.broker.always('bind', fault).always('pollInstance', fault).always('provision', ERROR);
    await show(instance, binding);

    expect(await instance.state()).not.toBe('ready');
    expect((await instance.put(SYNC)).status).toBe(502);
    await instance.settlesAs('leaked');
    expect([instance.calls('delete'), instance.copies]).toEqual([[], 1]);
  });

  it('is not cleaned up by a failed bind after a fetch showed the binding, and is in no list until then', async () => {
    const demo = { catalog: demoCatalog({ bindings_retrievable: false }) };
    const instance = await newSubject('instance', { demo });
    await instance.import();
    const old = instance.newBinding();
    old.broker.seed(old.id);
    old.broker.always('bind', ERROR);
    await old.fetch();

    expect(await find(old.scene.guard.services, { id: `${old.id.bindingId}`, broker: old.scene.name })).toEqual([]);
    expect((await old.put(SYNC)).status).toBe(502);
    await old.settlesAs('leaked');
    expect([old.sent, old.copies]).toEqual(['PUT', 1]);
  });

  it('keeps its bindings if it became ready without being adopted', async () => {
    const instance = await newSubject('instance', { policy: { onDoubt: 'clean-and-fail' } });
    const old = instance.newBinding();
    for (const { id } of [instance, old]) instance.broker.seed(id);
    await instance.fetch();
    instance.broker.next('provision', { status: 201 }).always('bind', ERROR);
    await instance.create();

    await old.put(SYNC);
    await old.settlesAs('ready');
    expect([old.sent, old.copies]).toEqual(['PUT', 1]);
  });

  it('stays protected after its leak is abandoned and resolved', async () => {
    const subject = await newSubject('instance');
    subject.broker.seed(subject.id);
    subject.broker.always('provision', ERROR);
    await subject.fetch();
    await subject.put(SYNC);
    for (const rule of [abandon, resolve]) await subject.operate(rule);
    await subject.settlesAs('deleted');

    await subject.put(SYNC);
    await subject.settlesAs('leaked');
    expect([subject.sent, subject.copies]).toEqual(['PUT PUT', 1]);
  });

  it.for([false, true])('has no job of its own taken for a silent delete (imported: %s)', async (imported) => {
    const subject = await newSubject('instance');
    if (imported) await subject.import();
    else subject.broker.seed(subject.id);
    const says = (state: string) => ({ status: 200, body: { state } });
    subject.broker.times(2, 'pollInstance', says('in progress')).always('pollInstance', says('succeeded'));
    subject.broker.next('deprovision', { status: 502 });
    await subject.poll();

    expect((await subject.delete(SYNC)).status).toBe(200);
    expect([subject.sent, subject.copies]).toEqual(['DELETE DELETE', 0]);
  });

  it('that was only polled has no record for its DELETE, which may have overtaken a PUT', async () => {
    const subject = await newSubject('instance', { policy: { settleFor: '10m' } });
    subject.broker.next('pollInstance', { status: 200, body: { state: 'failed' } });

    expect(statuses([await subject.poll(), await subject.delete(), await subject.put()])).toEqual([200, 410, 422]);
  });

  it('is still taken for new after a fetch, a poll and an unbind that found nothing', async () => {
    const subject = await newSubject('instance');
    await Promise.all([subject.fetch(), subject.poll(), subject.newBinding().delete()]);
    subject.broker.next('provision', { ...ERROR, apply: true });

    await subject.create();
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE PUT', 1]);
  });

  it('is not cleaned up by a failed PUT after a rejected PUT and a refused DELETE', async () => {
    const subject = await newSubject('instance');
    subject.broker.seed(subject.id);
    subject.broker.next('provision', REFUSES).next('deprovision', REFUSES).always('provision', ERROR);
    await subject.put();
    await subject.delete();

    expect((await subject.put(SYNC)).status).toBe(502);
    await subject.settlesAs('leaked');
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE PUT', 1]);
  });

  it('is not cleaned up after a 409, even if the broker then says 201 to a PUT that nobody claims', async () => {
    const subject = await newSubject('instance', { policy: { retryFor: NEAR_DEADLINE } });
    subject.broker.seed(subject.id);
    subject.broker.next('provision', { status: 409 });
    await subject.put(DIFFERENT);
    const create = subject.broker.gate('provision', { status: 201 });
    subject.answerWithin(NEAR_DEADLINE_MS);

    expect((await subject.put(SYNC)).status).toBe(504);
    create.release();
    await subject.settlesAs('leaked');
    expect([subject.sent, subject.copies]).toEqual(['PUT PUT', 1]);
  });

  it('is not deleted after an update that fails', async () => {
    const subject = await newSubject('instance');
    subject.broker.seed(subject.id);
    subject.broker.next('update', MANUAL);
    const update = await subject.patch();
    subject.broker.finish(subject.id, 'failed');

    expect((await subject.outcomeOf(update)).state).toBe('failed');
    await subject.settlesAs('rejected');
    expect([subject.sent, subject.copies]).toEqual(['PATCH', 1]);
  });
});
