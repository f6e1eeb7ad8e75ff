import { describe, expect, it } from 'vitest';
import type { DemoBrokerOptions } from '../../../local/demo-broker/demo-broker.ts';
import { eventually, PlatformClient, startBroker } from '../../harness/index.ts';

async function direct(options?: DemoBrokerOptions) {
  const broker = await startBroker(options);
  return { broker, platform: new PlatformClient(broker.url, broker.login) };
}

describe('the demo broker', () => {
  it('makes a copy for each PUT, and removes one for each DELETE', async () => {
    const { broker, platform } = await direct({ pathPrefix: '/prefix' });
    await platform.provision('a b');
    await platform.provision('a b');
    expect(broker.holds('a b')).toBe(2);

    const statuses = [];
    for (let n = 0; n < 3; n++) statuses.push((await platform.deprovision('a b')).status);
    expect(statuses).toEqual([200, 200, 410]);
    expect(broker.calls('deprovision', 'a b')[0]).toMatchObject({
      rawPath: '/prefix/v2/service_instances/a%20b',
      query: { plan_id: 'small' },
      status: 200,
    });
  });

  it('keeps a binding when its instance goes', async () => {
    const { broker, platform } = await direct();
    const binding = await platform.bind(broker.seed('old'));
    await platform.deprovision('old');

    expect(broker.held()).toMatchObject([{ bindingId: binding.bindingId }]);
    expect((await platform.fetch(binding)).json.credentials).toEqual(binding.json.credentials);
  });

  it('refuses a wrong login before it plays a fault', async () => {
    const { broker, platform } = await direct();
    broker.next('any', { status: 503 });

    expect((await platform.catalog({ headers: { Authorization: undefined } })).status).toBe(401);
    expect((await platform.catalog()).status).toBe(503);
    expect((await platform.catalog()).status).toBe(200);
  });

  it('works asynchronously only if allowed to, and keeps what a failed create made', async () => {
    const { broker, platform } = await direct({ mode: 'async', asyncWork: { durationMs: 'manual' } });
    expect((await platform.provision('a', { acceptsIncomplete: false })).json.error).toBe('AsyncRequired');

    const accepted = await platform.provision('a');
    expect((await platform.poll(accepted)).json).toEqual({ state: 'in progress' });
    expect((await platform.poll('a', { query: { operation: 'other' } })).status).toBe(400);
    broker.finish('a', 'failed', 'no room');

    expect((await platform.poll(accepted)).json).toEqual({ state: 'failed', description: 'no room' });
    expect([broker.holds('a'), (await platform.fetch('a')).status]).toEqual([1, 404]);
  });

  it('does the work of a faulty call only when told to', async () => {
    const { broker, platform } = await direct();
    broker.next('provision', { status: 502, text: 'Bad Gateway' }, { apply: true, status: 500 }, { drop: true });

    expect(await platform.provision('a')).toMatchObject({ status: 502, text: 'Bad Gateway' });
    expect(await platform.provision('b')).toMatchObject({ status: 500, text: '{}' });
    await expect(platform.provision('c')).rejects.toThrow('socket hang up');
    expect(broker.held()).toMatchObject([{ instanceId: 'b' }]);
  });

  it('can land a call after its caller has left, or after its answer', async () => {
    const { broker, platform } = await direct();
    broker.next('provision', { afterHangUp: true }, { status: 504, applyAfterMs: 10 });
    const caller = new AbortController();
    const call = platform.provision('a', { signal: caller.signal });
    await eventually(() => broker.calls().length === 1);
    expect(broker.holds('a')).toBe(0);

    caller.abort();
    await expect(call).rejects.toThrow('aborted');
    expect((await platform.provision('b')).status).toBe(504);
    await eventually(() => expect([broker.holds('a'), broker.holds('b')]).toEqual([1, 1]));
  });

  it('counts changing calls that overlap on one resource', async () => {
    const { broker, platform } = await direct();
    const gate = broker.gate('provision');
    const held = platform.provision('a');
    await gate.reached;
    await Promise.all([platform.deprovision('a'), platform.poll('a'), platform.provision('b')]);
    gate.release();
    await held;

    expect([broker.peak('a'), broker.peak('b'), broker.peak()]).toEqual([2, 1, 2]);
  });
});
