import { rmSync } from 'node:fs';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { SecretRef } from '../functions/config/config.ts';
import { clientOptions } from './aws-account.ts';
import { type DataFolder, dataFolder, initialize, makeFolder, newKeyRing } from './data-folder.ts';
import { createTable } from './dynamodb/create-table.ts';
import { type Dynalite, startDynalite, TableLockedError } from './dynamodb/dynalite.ts';
import { findRunning } from './runtime-file.ts';

export const TABLE_NAME = 'osb-guard';

export interface Storage {
  folder?: DataFolder;
  keyRing: SecretRef;
  endpoint: string;
  client: DynamoDBClient;
  close(): Promise<void>;
}

/** The table and the key ring: in the data folder, or in memory without one. */
export async function openStorage(dataDir: string | undefined): Promise<Storage> {
  const folder = dataDir === undefined ? undefined : dataFolder(dataDir);
  const dynalite = folder ? await lock(folder) : await startDynalite();
  const client = new DynamoDBClient(clientOptions(dynalite.endpoint));

  const close = async (): Promise<void> => {
    // Removed while the table is still locked. After that, the file could be that of a `serve` which has just started.
    if (folder) rmSync(folder.runtime, { force: true });
    client.destroy();
    await dynalite.close();
  };

  try {
    if (folder) initialize(folder);
    await createTable(client, TABLE_NAME);
  } catch (error) {
    await close();
    throw error;
  }
  const keyRing = folder ? { file: folder.keyRing } : { literal: JSON.stringify(newKeyRing()) };
  return { folder, keyRing, endpoint: dynalite.endpoint, client, close };
}

async function lock(folder: DataFolder): Promise<Dynalite> {
  makeFolder(folder);
  try {
    return await startDynalite(folder.table);
  } catch (error) {
    if (!(error instanceof TableLockedError)) throw error;
    const holder = findRunning(folder);
    throw new Error(
      `The data folder ${folder.root} is in use by another osb-guard serve${holder ? ` (pid ${holder.pid})` : ''}. ` +
        'Stop that one, or choose another folder with --data.',
    );
  }
}
