import { describe, expect, it, vi } from 'vitest';
import { demoCatalog, eventually, settingsOf, usePatientScenes } from '../../harness/index.ts';

describe.concurrent("a catalog's cost", () => {
  const scene = usePatientScenes();

  it('is one fetch at a time, and no answer is older than its request', async () => {
    const { broker, platform, guard, name } = await scene();
    const gate = broker.gate('catalog', { body: demoCatalog({ description: 'old' }) });
    const first = platform.catalog();
    await gate.reached;
    broker.catalog = demoCatalog({ description: 'new' });
    const { whole } = guard.services.caches.catalogFetches.get(name);
    const get = vi.spyOn(whole, 'get');

    const others = Array.from({ length: 20 }, () => platform.catalog());
    await eventually(() => get.mock.calls.length === 20);
    expect(broker.calls('catalog')).toHaveLength(1);
    gate.release();

    expect((await first).json.services[0].description).toBe('old');
    for (const { json, headers } of await Promise.all(others))
      expect([json.services[0].description, headers['x-osb-guard-stale']]).toEqual(['new', undefined]);
    expect(broker.calls('catalog')).toHaveLength(2);
  });

  it('is the stored copy for a request whose time runs out behind a slow fetch', async () => {
    const stage = await scene();
    const { broker, platform } = stage;
    await platform.catalog();
    const gate = broker.gate('catalog');
    const slow = platform.catalog();
    await gate.reached;
    settingsOf(stage).platform.answerWithinMs = 200;

    expect((await platform.catalog()).headers['x-osb-guard-stale']).toBe('true');
    gate.release();
    await slow;
  });

  it('is one check for many 404s, and never one that began before them', async () => {
    const { broker, guard, name } = await scene();
    const settings = guard.services.config.brokers.find((each) => each.name === name);
    const check = () => guard.services.catalogs.answers(settings, {}, Date.now() + 30_000, true);
    const gate = broker.gate('catalog');
    const early = check();
    await gate.reached;
    broker.always('catalog', { status: 404 });

    const late = Array.from({ length: 50 }, check);
    gate.release();

    expect([await early, new Set(await Promise.all(late))]).toEqual([true, new Set([false])]);
    expect(broker.calls('catalog')).toHaveLength(2);
  });

  it('is no whole download for a 404', async () => {
    const { broker, platform } = await scene();
    await platform.provision('db');
    // It never ends, so only a check that hangs up gets its answer.
    broker.always('catalog', { respond: (response) => void response.writeHead(200).write(' '.repeat(300_000)) });

    expect((await platform.fetch('unknown')).status).toBe(404);
    expect(broker.calls('catalog')).toHaveLength(2);
  });
});
