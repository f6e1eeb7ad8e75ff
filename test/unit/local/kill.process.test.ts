import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readRuntimeInfo } from '../../../local/runtime-file.ts';
import { loginOf, PATIENT, PlatformClient, serve, startBroker, tempFolder, writeConfig } from '../../harness/index.ts';

it('keeps its records through kill -9, and resumes its work unasked', async () => {
  const cwd = tempFolder();
  const broker = await startBroker();
  writeConfig(cwd, { demo: broker }, { platforms: { cf: PATIENT }, policy: { callTimeout: '2s' } });
  const first = await serve([], { cwd });
  const before = new PlatformClient(`${first.url}/demo`, loginOf('cf'));
  const binding = await before.bind(await before.provision('ready'));
  broker.next('provision', { async: { durationMs: 'manual' } });
  const accepted = await before.provision('slow');
  expect([binding.status, accepted.status]).toEqual([201, 202]);

  await first.stop('SIGKILL');
  expect(() => readRuntimeInfo(join(cwd, '.osb-guard'))).toThrow(/No osb-guard serve is running/);
  broker.finish('slow');
  const second = await serve([], { cwd });
  const after = new PlatformClient(`${second.url}/demo`, loginOf('cf'));

  expect(await after.bind(binding)).toMatchObject({ status: 200, json: binding.json });
  expect((await after.pollUntilDone(accepted, 40_000)).json.state).toBe('succeeded');
  expect(broker.calls('changing')).toHaveLength(3);
});
