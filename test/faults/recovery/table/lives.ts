import { readFileSync, writeFileSync } from 'node:fs';
import type { TestContext } from 'vitest';
import { everyItem } from '../../../../functions/store/item-table.ts';
import { FACTS_KEY } from '../../../../functions/store/keys.ts';
import { dataFolder } from '../../../../local/data-folder.ts';
import { Guard, startBroker, tempFolder, type WrittenConfig } from '../../../harness/index.ts';

/** One broker and one data folder, before which one guard after another is started. */
export async function lives({ onTestFinished }: TestContext) {
  const broker = await startBroker({}, onTestFinished);
  const dataDir = tempFolder(onTestFinished);
  let guard: Guard | undefined;
  const stop = async () => {
    await guard?.close();
    guard = undefined;
  };
  onTestFinished(stop);

  const start = async (named: Record<string, object>, written: WrittenConfig = {}, tableIdentity?: string) => {
    await stop();
    const same = { url: broker.url, auth: { basic: broker.login } };
    const brokers = Object.fromEntries(Object.entries(named).map(([name, more]) => [name, { ...same, ...more }]));
    guard = await Guard.start({ ...written, brokers }, { dataDir, tableIdentity, sweepEveryMs: false });
    return guard;
  };
  const { keyRing } = dataFolder(dataDir);
  const ring = {
    read: () => JSON.parse(readFileSync(keyRing, 'utf8')),
    write: (value: object) => writeFileSync(keyRing, JSON.stringify(value)),
  };
  return { broker, dataDir, start, stop, ring };
}

/** Leaves the table as the first release would have: without facts or check values. */
export async function asFormat1({ services: { table } }: Guard) {
  for await (const item of everyItem((cursor) => table.scan(cursor))) {
    if (item.pk === FACTS_KEY.pk) await table.delete(item);
  }
}
