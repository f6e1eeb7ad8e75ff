import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CapacityTable } from '../../../functions/capacity/capacity-table.ts';
import type { ResourceId } from '../../../functions/lifecycle/index.ts';
import { createDynamoTable } from '../../../functions/store/dynamo-table.ts';
import { everyItem } from '../../../functions/store/item-table.ts';
import { DUE_SHARDS, resourceOfKey } from '../../../functions/store/keys.ts';
import { Store } from '../../../functions/store/store.ts';
import { StoredNames } from '../../../functions/store/stored-names.ts';
import { TableFacts } from '../../../functions/store/table-facts.ts';
import { systemClock } from '../../../functions/support/clock.ts';
import { packageRoot } from '../../../local/package-root.ts';
import { readRuntimeInfo } from '../../../local/runtime-file.ts';
import { recordIn, storedRecord } from '../../harness/records.ts';

const PATIENCE_MS = 60_000;

/** The built `osb-guard serve`, always at the same address and on the same data folder. */
export class GuardProcess {
  url = '';
  store!: Store;
  readonly #folder: string;
  readonly #log: number;
  #child?: ChildProcess;

  constructor(folder: string) {
    this.#folder = folder;
    this.#log = openSync(join(folder, 'guard.log'), 'a');
    process.once('exit', () => this.#child?.kill('SIGKILL'));
  }

  get data() {
    return join(this.#folder, 'data');
  }

  async start() {
    const port = this.url ? new URL(this.url).port : '0';
    const args = [join(packageRoot, 'dist/cli/main.js'), 'serve', '--port', port, '--data', 'data'];
    const child = spawn(process.execPath, args, { cwd: this.#folder, stdio: ['ignore', this.#log, 'pipe'] });
    this.#child = child;
    let printed = '';
    await new Promise<void>((resolve, reject) => {
      setTimeout(() => reject(new Error('serve did not start in time.')), PATIENCE_MS).unref();
      child.on('close', () => reject(new Error(`serve ended: ${printed}`)));
      child.stderr?.on('data', (text) => {
        printed += text;
        if (printed.includes('is serving on')) resolve();
      });
    });
    const info = readRuntimeInfo(join(this.#folder, 'data'));
    this.url = info.url;
    // The guard's own client would give up too soon on a busy machine.
    const requestHandler = { requestTimeout: PATIENCE_MS, throwOnRequestTimeout: true };
    const client = new DynamoDBClient({ ...info.aws.dynamodb, requestHandler });
    const table = createDynamoTable(client, info.tableName);
    const facts = new TableFacts(table, info.config, systemClock, {});
    this.store = new Store(table, new StoredNames(info.config), facts, systemClock);
  }

  async kill() {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.kill('SIGKILL');
    await once(child, 'close');
  }

  record(resource: ResourceId) {
    return storedRecord(this.store, resource);
  }

  /** Through the index, which puts little load on the guard. */
  async due() {
    const resources: ResourceId[] = [];
    for (let shard = 0; shard < DUE_SHARDS; shard++) {
      for await (const key of this.store.overdue(shard, Number.MAX_SAFE_INTEGER))
        resources.push(...[resourceOfKey(key) ?? []].flat());
    }
    return resources;
  }

  get #capacity() {
    return new CapacityTable(this.store.table, systemClock);
  }

  places() {
    return this.#capacity.places('demo');
  }

  /** Whoever still has a place at the broker, or a ticket for one. */
  async atPlaces() {
    const holders = [...(await this.places()).places.leases];
    for await (const ticket of this.#capacity.tickets('demo')) holders.push(ticket);
    return holders.map(({ key }) => key);
  }

  /** From the table itself, because the indexes are part of what is being tested. */
  async records(wanted: (record) => unknown) {
    const records: ResourceId[] = [];
    for await (const item of everyItem((cursor) => this.store.table.scan(cursor))) {
      const record = resourceOfKey(item) && recordIn(item);
      if (record && wanted(record)) records.push(record);
    }
    return records;
  }
}
