import type { RequestListener, Server, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { Readable } from 'node:stream';
import { InFlight } from '../in-flight.ts';
import { listen, shutDown } from '../loopback.ts';

// This file alone knows dynalite's insides, which is why package.json pins its version.

type Range = { gte?: string; lt?: string };
type Write = { type: 'put'; key: string; value: unknown };

interface Level {
  open(): Promise<void>;
  clear(range: Range): Promise<void>;
  del(key: string): Promise<void>;
  batch(writes: Write[]): Promise<void>;
  values<Value>(range: Range): AsyncIterable<Value>;
  createValueStream(range: Range): Readable;
}

interface StoredTable {
  TableName: string;
  TableStatus: string;
  GlobalSecondaryIndexes?: object[];
}

interface Internals {
  create(options: object): { db: Level };
  getIndexActions(
    indexes: object[],
    before: null,
    after: object,
    table: StoredTable,
  ): { puts: { index: string; key: string; item: object }[] };
}

const require = createRequire(import.meta.url);
const dynalite: (options: object) => Server = require('dynalite');
const internals: Internals = require('dynalite/db');

const REBUILD_BATCH = 1000;
const DRAIN_MS = 30_000;

export class TableLockedError extends Error {}

export interface Dynalite {
  endpoint: string;
  close(): Promise<void>;
}

/** On disk under `path`, or in memory without one. */
export async function startDynalite(path?: string): Promise<Dynalite> {
  const { server, level } = createServer(path);
  await open(level);
  // dynalite's own streams never close their iterators, so each query would hold memory for good.
  level.createValueStream = (range) => Readable.from(level.values(range));
  await recover(level);
  // An idle connection that the server closes can race the SDK's next call on it.
  server.keepAliveTimeout = 0;
  const close = superviseCalls(server);
  return { endpoint: await listen(server), close };
}

/** Gives a `close` that waits for calls in progress. dynalite's own closes the database under them, and then throws. */
function superviseCalls(server: Server): () => Promise<void> {
  const [handle] = server.listeners('request') as [RequestListener];
  const calls = new InFlight();
  let closing = false;
  server.removeAllListeners('request').on('request', (request, response) => {
    if (closing) return void response.destroy();
    void calls.track(handled(response));
    handle(request, response);
    // dynalite's error listener throws, so a caller that hung up in mid-request would end the process.
    request.removeAllListeners('error');
  });
  return async () => {
    closing = true;
    await calls.drain(DRAIN_MS);
    await shutDown(server);
  };
}

/** Resolves when dynalite calls `end`. If the caller has hung up, no event says that dynalite has finished. */
function handled(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const { end, req: request } = response;
    response.end = (...args: unknown[]) => {
      resolve();
      return Reflect.apply(end, response, args);
    };
    request.on('close', () => request.readableEnded || resolve());
  });
}

/** dynalite does not hand out its database, so this catches it as it is made. */
function createServer(path: string | undefined): { server: Server; level: Level } {
  const { create } = internals;
  const options = { path, createTableMs: 0, deleteTableMs: 0 };
  const store = create(options);
  internals.create = () => store;
  try {
    return { server: dynalite(options), level: store.db };
  } finally {
    internals.create = create;
  }
}

/** LevelDB takes a lock that the operating system frees however the process ends, so it can't go stale. */
async function open(level: Level): Promise<void> {
  try {
    await level.open();
  } catch (error) {
    const { cause } = error as { cause?: NodeJS.ErrnoException };
    if (cause?.code === 'LEVEL_LOCKED') throw new TableLockedError('The table is locked.');
    throw new Error(`The local table can't be opened: ${(cause ?? (error as Error)).message}`, { cause: error });
  }
}

/**
 * dynalite writes an item and its index entries one by one. A kill between them would hide a record from the sweeper
 * for ever, so the indexes are made afresh from the items.
 */
async function recover(level: Level): Promise<void> {
  await level.clear(startingWith('index-'));
  for await (const table of level.values<StoredTable>(startingWith('table~'))) {
    // A table that was killed while being created is empty, and would never become active.
    if (table.TableStatus === 'CREATING') await level.del(`table~${table.TableName}`);
    else await rebuildIndexes(level, table);
  }
}

async function rebuildIndexes(level: Level, table: StoredTable): Promise<void> {
  const writes: Write[] = [];
  for await (const item of level.values<object>(startingWith(`item-${table.TableName}~`))) {
    for (const entry of internals.getIndexActions(table.GlobalSecondaryIndexes ?? [], null, item, table).puts) {
      writes.push({
        type: 'put',
        key: `index-global~${table.TableName}~${entry.index}~${entry.key}`,
        value: entry.item,
      });
    }
    if (writes.length >= REBUILD_BATCH) await level.batch(writes.splice(0));
  }
  await level.batch(writes);
}

function startingWith(prefix: string): Range {
  return { gte: prefix, lt: `${prefix}\xff` };
}
