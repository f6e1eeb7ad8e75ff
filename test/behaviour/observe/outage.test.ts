import { describe, it } from 'vitest';
import { rewire } from '../../faults/recovery/link.ts';
import { startGuard, statuses, storedState } from '../../harness/index.ts';

describe.concurrent('while observing, a table that is down', () => {
  it('stops nothing, and what ends after it is back is noted', async ({ expect, onTestFinished }) => {
    const guard = await startGuard({ brokers: { demo: { mode: 'observe' } } }, { sweepEveryMs: false }, onTestFinished);
    const { table, direct } = await rewire(guard, onTestFinished);
    const { platform, broker } = guard;
    await table.close();

    const instance = await platform.provision();
    const others = [platform.catalog(), platform.bind(instance), platform.fetch(instance), platform.update(instance)];
    expect(statuses([instance, ...(await Promise.all(others))])).toEqual([201, 200, 201, 200, 200]);
    expect(guard.metric('Errors')).toBeGreaterThan(0);
    // The broker does not know an operation of the guard's.
    const poll = await platform.poll(instance, { query: { operation: 'guard-1' } });
    expect([poll.json.state, broker.calls('pollInstance')]).toEqual(['in progress', []]);

    const gate = broker.gate('provision');
    const late = platform.provision('late');
    await gate.reached;
    await table.open();
    gate.release();
    await late;
    await expect.poll(() => storedState(direct, { broker: 'demo', instanceId: 'late' })).toBe('ready');
  });

  it('stops what needs an owner if platforms share the broker', async ({ expect, onTestFinished }) => {
    const config = { platforms: { cf: {}, k8s: {} }, brokers: { demo: { mode: 'observe', adopters: ['cf'] } } };
    const guard = await startGuard(config, { sweepEveryMs: false }, onTestFinished);
    await (await rewire(guard, onTestFinished)).table.close();
    const { platform, broker } = guard;

    const answers = await Promise.all([
      platform.provision(),
      platform.deprovision('a'),
      platform.fetch('a'),
      platform.poll('a'),
    ]);

    expect([statuses(answers), answers[3].json.state]).toEqual([[503, 503, 503, 200], 'in progress']);
    expect(broker.calls()).toEqual([]);
    expect((await platform.catalog()).status).toBe(200);
  });
});
