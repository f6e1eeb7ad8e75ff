import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { sweep } from '../../functions/sweeper/sweep.ts';
import { resealAll } from '../../operator/reseal.ts';
import {
  DIFFERENT,
  demoCatalog,
  eventually,
  FAR_DEADLINES,
  MANUAL,
  PATIENT,
  REFUSES,
  startGuard,
  tempFolder,
} from '../harness/index.ts';
import { runHere } from './support/in-process.ts';

const LARGE = { body: { parameters: { text: 'large '.repeat(5000) } } };

async function stage() {
  const dataDir = tempFolder();
  const guard = await startGuard(
    { policy: FAR_DEADLINES, platforms: { cf: PATIENT } },
    { dataDir, sweepEveryMs: false },
  );
  const path = join(dataDir, 'key-ring.json');
  const cli = (...args: string[]) => runHere([...args, '--data', dataDir]);
  return {
    guard,
    cli,
    keys: async (...args: string[]) => JSON.parse((await cli('keys', ...args, '--json')).stdout),
    async editRing(change: object) {
      writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...change }));
      await guard.restart();
    },
  };
}

const newKey = (name: string) => ({ current: name, [name]: name.repeat(32) });
const unused = { sealed: 0, fingerprints: 0 };

it('retires two keys in turn, and loses no body, repeat, catalog, history or running operation', async () => {
  const { guard, keys, cli, editRing } = await stage();
  const { broker, platform } = guard;
  broker.catalog = demoCatalog({ description: Array.from({ length: 1000 }, () => crypto.randomUUID()).join() });
  const key = { instanceId: 'db', bindingId: 'key' };
  const credentials = { certificate: 'c'.repeat(20_000) };
  await platform.provision('db', LARGE);
  broker.next('bind', { body: { credentials } }).next('provision', REFUSES, MANUAL);
  await platform.bind(key);
  await platform.provision('refused');
  const running = await platform.provision('running', LARGE);
  await sweep(guard.services);
  await guard.services.store.pause('demo', { at: Date.now(), by: 'test' });
  const waiting = await platform.provision('waiting', LARGE);

  for (const [old, next] of [
    ['k1', 'k.2'],
    ['k.2', 'k3'],
  ]) {
    await editRing(newKey(next));
    expect((await cli('keys')).stdout).toMatch(
      new RegExp(`${old} +[1-9]\\d* +[1-9]\\d* +no: run keys reseal\\n.*current key\\n\\nA backup`),
    );
    expect(await keys('reseal')).toMatchObject({
      key: next,
      failures: [],
      keys: [{ name: old, ...unused, safeToRemove: false }, { current: true }],
    });
    expect(await keys('reseal')).toMatchObject({ items: 0 });
    await editRing({ [old]: undefined });
  }

  // Each restart has cut tasks off.
  guard.lines.length = 0;
  await guard.services.store.resume('demo');
  broker.finish('running');
  await eventually(async () => {
    await sweep(guard.services);
    for (const answer of [running, waiting]) expect((await platform.poll(answer)).json.state).toBe('succeeded');
  });
  await broker.close();
  expect(broker.held('waiting')[0].parameters).toEqual(LARGE.body.parameters);
  for (const id of ['db', 'running', 'waiting'])
    expect([(await platform.provision(id, LARGE)).status, (await platform.provision(id, DIFFERENT)).status]).toEqual([
      200, 409,
    ]);
  expect(await platform.bind(key)).toMatchObject({ status: 200, json: { credentials } });
  expect((await platform.catalog()).json).toEqual(broker.catalog);
  expect((await cli('history', 'refused')).stdout).toContain('not like that');
  expect(guard.logs('error')).toEqual([]);
});

it('goes on where it was stopped, beside traffic, and says when no function can have the old ring any more', async () => {
  const { guard, keys, editRing } = await stage();
  const ids = Array.from({ length: 8 }, (_, index) => `db-${index}`);
  await Promise.all(ids.map((id) => guard.platform.provision(id)));
  await editRing(newKey('k2'));
  const { services, platform } = guard;
  let writes = 0;
  const put = (item, condition) =>
    ++writes > 3 ? Promise.reject(new Error('killed')) : services.store.table.put(item, condition);
  const store = Object.assign(Object.create(services.store), { table: { ...services.store.table, put } });
  await expect(
    resealAll({ services: { ...services, store }, signature: { by: 'test' }, audit: async () => {} }, () => {}),
  ).rejects.toThrow('killed');

  const [resealed, ...updates] = await Promise.all([
    keys('reseal'),
    ...ids.map((id) => platform.update(id, DIFFERENT)),
  ]);

  expect(updates.map(({ status }) => status)).toEqual(ids.map(() => 200));
  expect(resealed.keys[0]).toMatchObject({
    name: 'k1',
    ...unused,
    safeToRemove: false,
    mayBeUsedUntil: expect.any(String),
  });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11 * 60_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  expect((await keys()).map(({ safeToRemove }) => safeToRemove)).toEqual([true, false]);
});

it('names a key that was removed too soon', async () => {
  const { guard, cli, editRing } = await stage();
  await guard.platform.provision('db');
  await editRing({ ...newKey('k2'), k1: undefined });

  expect(await cli('keys', 'reseal')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/k1 .*missing from the ring/),
    stderr: expect.stringMatching(/demo\/db instance .*no key "k1"/),
  });
});
