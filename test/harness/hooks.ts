import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { DemoBroker, type DemoBrokerOptions } from '../../local/demo-broker/demo-broker.ts';
import type { WrittenConfig } from './config.ts';
import { Guard, type GuardOptions, type Scene, type SceneOptions } from './guard.ts';

/** One guard for a file or a `describe`. Each call of the result gives a test its own broker and platform on it. */
export function useScenes(written?: WrittenConfig, options?: GuardOptions): (scene?: SceneOptions) => Promise<Scene> {
  let guard: Guard | undefined;
  beforeAll(async () => {
    guard = await Guard.start(written, options);
  });
  afterAll(() => guard?.close());
  return (scene) => {
    if (!guard) throw new Error('A scene can be made only inside a test.');
    return guard.scene(scene);
  };
}

/** A guard of the test's own, closed when it ends. A concurrent test must pass its context's `onTestFinished`. */
export async function startGuard(
  written?: WrittenConfig,
  options?: GuardOptions,
  onFinished = onTestFinished,
): Promise<Guard> {
  const guard = await Guard.start(written, options);
  onFinished(() => guard.close());
  return guard;
}

/** A demo broker with no guard before it, closed when the test ends. */
export async function startBroker(options?: DemoBrokerOptions, onFinished = onTestFinished): Promise<DemoBroker> {
  const broker = await DemoBroker.start(options);
  onFinished(() => broker.close());
  return broker;
}

/** An empty folder, removed when the test ends. */
export function tempFolder(onFinished = onTestFinished): string {
  const folder = mkdtempSync(join(tmpdir(), 'osb-guard-test-'));
  onFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}
