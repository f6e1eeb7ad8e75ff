import { existsSync } from 'node:fs';
import type { Config } from '../../functions/config/config.ts';
import { createDynamoTable } from '../../functions/store/dynamo-table.ts';
import { likelyRenames, type Rename } from '../../functions/store/name-history.ts';
import { TableFacts } from '../../functions/store/table-facts.ts';
import { systemClock } from '../../functions/support/clock.ts';
import { dataFolder } from '../../local/data-folder.ts';
import { findRunning } from '../../local/runtime-file.ts';
import { DEFAULT_DATA } from '../arguments.ts';
import { CommandError } from '../errors.ts';

/** Holds the config's names against a guard's table. Gives nothing if no guard is named and none is in the default folder. */
export async function checkNames(config: Config, { data }: { data?: string }): Promise<Rename[] | undefined> {
  const folder = dataFolder(data ?? DEFAULT_DATA);
  if (findRunning(folder)) {
    const { withGuard } = await import('../operator/connection.ts');
    let renames: Rename[] = [];
    await withGuard({ data }, async ({ services }) => {
      renames = likelyRenames(await services.facts.pastNames(), config);
    });
    return renames;
  }
  if (!existsSync(folder.table)) {
    if (data === undefined) return undefined;
    throw new CommandError('usage', `${folder.root} is no data folder of osb-guard serve.`);
  }
  // People stop `serve`, edit the config and check it, so a stopped guard's folder is opened for the moment.
  const { openStorage, TABLE_NAME } = await import('../../local/storage.ts');
  const storage = await openStorage(folder.root);
  try {
    const facts = new TableFacts(createDynamoTable(storage.client, TABLE_NAME), config, systemClock, {});
    return likelyRenames(await facts.pastNames(), config);
  } finally {
    await storage.close();
  }
}
