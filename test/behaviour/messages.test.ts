import { it } from 'vitest';
import { sweep } from '../../functions/sweeper/sweep.ts';
import { eventually, HALF_MADE, MANUAL, startWithManualSweeps } from '../harness/index.ts';

async function stage(context, policy) {
  const scene = await startWithManualSweeps(context, { policy });
  const sent = [];
  const topic = { flags: ['--stack', 'prod'], publish: async (message) => void sent.push(message) };
  const reaches = (id: string, state: string) => eventually(async () => (await scene.stateOf(id)) === state);
  return { ...scene, sent, topic, reaches, sweepNow: () => sweep(scene.services, { topic }) };
}

it.concurrent('a burst of leaks is one message, and a later leak another', async (context) => {
  const { broker, platform, sent, sweepNow, reaches } = await stage(context, {
    onDoubt: 'clean-and-fail',
    cleanFor: '500ms',
  });
  broker.always('provision', HALF_MADE).always('deprovision', { status: 503 });
  for (const ids of [['a', 'b', 'c'], ["it's"]]) {
    await Promise.all(
      ids.map((id) => platform.provision(id, { body: { context: { instance_name: 'orders\x1b[2J' } } })),
    );
    for (const id of ids) await reaches(id, 'leaked');
    await sweepNow();
    await sweepNow();
  }

  context
    .expect(sent.map(({ subject }) => subject))
    .toEqual(['osb-guard: 3 new leaks at broker demo', 'osb-guard: 1 new leak at broker demo']);
  context
    .expect(sent[1].text.split('\n'))
    .toEqual([
      "The instance it's (orders\ufffd[2J) at broker demo is leaked.",
      context.expect.stringMatching(/^Broker answered 50\d\. It was not deleted in the time allowed\.$/),
      "  osb-guard show 'it'\\''s' --broker demo --stack prod",
    ]);
});

it.concurrent('a hold is told once, although the topic was down and a slow writer brings it back', async (context) => {
  const { broker, platform, services, guard, sent, topic, sweepNow, reaches } = await stage(context, {
    onDoubt: 'hold',
  });
  broker.next('provision', HALF_MADE);
  await platform.provision('db');
  await reaches('db', 'held');
  const stale = await services.store.read({ broker: 'demo', instanceId: 'db' });

  await sweep(services, { topic: { ...topic, publish: () => Promise.reject(new Error('down')) } });
  await sweepNow();
  context.expect(await services.store.write(stale, stale.record)).toBeDefined();
  await sweepNow();

  context
    .expect([sent.map(({ subject }) => subject), guard.metric('Errors')])
    .toEqual([['osb-guard: 1 new hold at broker demo'], 1]);
});

it.concurrent('a review is told when its time comes, and not if the platform has polled', async (context) => {
  const { broker, platform, services, sent, topic, sweepNow, reaches } = await stage(context, {});
  broker.always('provision', MANUAL);
  const [polled] = await Promise.all(['polled', 'unheard'].map((id) => platform.provision(id)));
  for (const id of ['polled', 'unheard']) {
    await eventually(() => broker.calls('provision', id).length > 0);
    broker.finish(id);
    await reaches(id, 'ready');
  }
  await sweepNow();
  await platform.poll(polled);
  context.expect(sent).toEqual([]);

  await sweep({ ...services, clock: { ...services.clock, now: () => Date.now() + 6 * 3_600_000 } }, { topic });

  context
    .expect(sent)
    .toEqual([
      { subject: 'osb-guard: 1 new review at broker demo', text: context.expect.stringContaining('instance unheard') },
    ]);
});
