import { describe, expect, it } from 'vitest';
import { sweep } from '../../functions/sweeper/sweep.ts';
import { eventually, FAR_DEADLINES, HALF_MADE } from '../harness/index.ts';
import { useOperatorScenes } from './support/operator.ts';

const scene = useOperatorScenes();
const as = (user: object, name = 'orders') => ({
  headers: {
    'x-broker-api-originating-identity': `kubernetes ${Buffer.from(JSON.stringify(user)).toString('base64')}`,
  },
  body: { context: { instance_name: name } },
});
const [ann, bob] = [as({ username: 'Ann', uid: 'u-1' }), as({ user_id: 'u-2' })];
const brief = (entries) =>
  entries.map(({ kind, bindingId = '', user, outcome }) => `${kind} ${bindingId} ${user} ${outcome}`);

describe('history', () => {
  it.for(['guard', 'observe'])(
    'says who did what after the record has gone and its id was used again: %s',
    async (mode) => {
      const { name, broker, platform, guard, json, record } = await scene({
        policy: { keepFor: '1ms' },
        broker: { mode },
      });
      const key = { instanceId: name, bindingId: `${name}-key` };
      await platform.provision(name, ann);
      // After a second 201 there might be two, and a record that is up for review does not expire.
      if (mode === 'observe') broker.next('provision', { status: 200, body: {} });
      await platform.provision(name, ann);
      await platform.bind(key, ann);
      await platform.unbind(key, { headers: bob.headers });
      await platform.deprovision(name, { headers: bob.headers });
      await eventually(async () => !(await guard.services.store.read({ broker: name, instanceId: name })).record);
      await platform.provision(name, as({ username: 'cy' }, 'other'));
      const all = ['create  Ann', `create ${name}-key Ann`, `delete ${name}-key u-2`, 'delete  u-2', 'create  cy'].map(
        (line) => `${line} succeeded`,
      );

      for (const _ of ['on the records', 'filed']) {
        expect(brief(await json('history', name.toUpperCase()))).toEqual(all);
        expect(brief(await json('history', key.bindingId))).toEqual(all.slice(1, 3));
        expect(brief(await json('history', '--broker', name, '--name', 'ORDERS'))).toEqual(all.slice(0, 4));
        for (const user of ['ann', 'u-1'])
          expect(brief(await json('history', '--broker', name, '--user', user))).toEqual(all.slice(0, 2));
        await sweep(guard.services);
      }
      expect((await record(name)).unfiled).toBeUndefined();
      expect(await json('history', name, '--since', new Date().toISOString())).toEqual([]);
      const filed = (await guard.backstage.scan()).filter(({ pk, entry }) => entry && pk.S.startsWith(`${name}/`));
      expect(
        filed.map(({ expiresAtSeconds }) => Number(expiresAtSeconds.N) > Date.now() / 1000 + 366 * 86_400),
      ).toEqual(Array(5).fill(true));
    },
  );

  it("gives a failure's cause in the broker's words, and lets no text drive the terminal", async () => {
    const { name, broker, platform, guard, cli, json } = await scene({ policy: { onDoubt: 'clean-and-fail' } });
    broker.next('provision', { ...HALF_MADE, body: { description: 'disk\x1b[2J\u202e full\n' } });
    await platform.provision('db', as({ username: 'eve\x1b]0;owned\x07' }, 'db\x9b31m'));
    await platform.provision('fine');
    await sweep(guard.services);

    expect(await json('history', '--broker', name, '--failed')).toMatchObject([
      {
        instanceId: 'db',
        kind: 'create',
        outcome: 'failed',
        attempts: 1,
        cause: expect.stringMatching(/^Broker answered 500 \(disk/),
      },
    ]);
    for (const args of [['history'], ['history', '--json'], ['report']]) {
      const { stdout } = await cli(...args, '--broker', name);
      expect(stdout).toContain('Broker answered 500');
      expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    }
    expect((await cli('history', '--broker', name)).stdout.trim().split('\n')).toHaveLength(3);
  });

  it('loses nothing of a resource that changes more often than a record has room for, with no sweeper', async () => {
    const { name, platform, json, record } = await scene();
    await platform.provision('busy');
    for (let size = 0; size < 44; size++) await platform.update('busy', { body: { parameters: { size } } });

    expect((await record('busy')).unfiled).toHaveLength(40);
    expect(await json('history', 'busy', '--broker', name)).toHaveLength(45);
  });

  it('has one line, with the later outcome, for a create that was never claimed', async () => {
    // On a busy machine the request may time out before its call is made.
    const timedOut = async (withinMs: number): ReturnType<typeof scene> => {
      const own = await scene({ platform: { answerWithin: `${withinMs}ms` }, policy: FAR_DEADLINES });
      const gate = own.broker.gate('provision');
      expect((await own.platform.provision('db', { acceptsIncomplete: false })).status).toBe(504);
      const inFlight = own.broker.calls('provision').length > 0;
      gate.release();
      return inFlight ? own : timedOut(2 * withinMs);
    };
    const { name, guard, json, reaches, record, lapse } = await timedOut(500);
    await reaches('db', 'ready');
    await sweep(guard.services);

    await lapse('db', { work: { ...(await record('db')).work, dueAt: Date.now() } });

    expect(await json('history', '--broker', name)).toMatchObject([
      { outcome: 'failed', cause: expect.stringContaining('claimed') },
    ]);
  });
});
