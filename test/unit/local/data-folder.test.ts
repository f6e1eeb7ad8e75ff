import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { connect } from 'node:net';
import { join } from 'node:path';
import { DynamoDBClient, PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, it, onTestFinished } from 'vitest';
import { clientOptions } from '../../../local/aws-account.ts';
import { expiry } from '../../../local/dynamodb/expiry.ts';
import { readRuntimeInfo } from '../../../local/runtime-file.ts';
import { openStorage, type Storage, TABLE_NAME } from '../../../local/storage.ts';
import { tempFolder } from '../../harness/hooks.ts';

function put({ client }: Storage, pk: string, numbers: Record<string, number> = {}): Promise<unknown> {
  const fields = Object.fromEntries(Object.entries(numbers).map(([name, value]) => [name, { N: String(value) }]));
  return client.send(new PutItemCommand({ TableName: TABLE_NAME, Item: { pk: { S: pk }, sk: { S: '-' }, ...fields } }));
}

async function keys({ client }: Storage, index?: string): Promise<unknown[]> {
  const { Items = [] } = await client.send(new ScanCommand({ TableName: TABLE_NAME, IndexName: index }));
  return Items.map((item) => item.pk?.S).sort();
}

async function using<Result>(folder: string, use: (storage: Storage) => Promise<Result>): Promise<Result> {
  const storage = await openStorage(folder);
  try {
    return await use(storage);
  } finally {
    await storage.close();
  }
}

/** The database under dynalite, in which a test can leave what a kill would. */
function rawDatabase(folder: string) {
  return createRequire(import.meta.url)('dynalite/db').create({ path: join(folder, 'table') }).db;
}

describe('the data folder', () => {
  it('is made on first use, for its owner alone', async () => {
    const folder = join(tempFolder(), 'new', 'data');
    await using(folder, keys);

    expect(readdirSync(folder).sort()).toEqual(['format.json', 'key-ring.json', 'table']);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(statSync(join(folder, 'key-ring.json')).mode & 0o777).toBe(0o600);
    expect(JSON.parse(readFileSync(join(folder, 'key-ring.json'), 'utf8'))).toEqual({
      format: '1',
      current: 'k1',
      k1: expect.stringMatching(/^[A-Za-z0-9]{64}$/),
    });
  });

  it('keeps its items and its key', async () => {
    const folder = tempFolder();
    await using(folder, (storage) => put(storage, 'a'));
    const keyRing = readFileSync(join(folder, 'key-ring.json'), 'utf8');

    expect(await using(folder, keys)).toEqual(['a']);
    expect(readFileSync(join(folder, 'key-ring.json'), 'utf8')).toBe(keyRing);
  });

  it.each([
    ['{"format":2}', /has format 2, and this osb-guard reads up to 1/],
    ['{"form', /format\.json is damaged/],
  ])('is refused untouched if its format.json is %s', async (text, message) => {
    const folder = tempFolder();
    writeFileSync(join(folder, 'format.json'), text);

    await expect(openStorage(folder)).rejects.toThrow(message);
    expect(readdirSync(folder)).toEqual(['format.json']);
  });

  it('gets no new key in place of a lost one', async () => {
    const folder = tempFolder();
    await using(folder, keys);
    rmSync(join(folder, 'key-ring.json'));

    await expect(openStorage(folder)).rejects.toThrow(/key-ring\.json is missing/);
  });

  it('is refused where a file is in the way', async () => {
    const file = join(tempFolder(), 'file');
    writeFileSync(file, '');

    await expect(openStorage(file)).rejects.toThrow(/a file is in the way/);
  });

  it('has no running serve while it is empty', () => {
    const folder = join(tempFolder(), 'data');
    mkdirSync(folder);

    expect(() => readRuntimeInfo(folder)).toThrow(/No osb-guard serve is running/);
  });
});

describe('after a kill between two writes', () => {
  it('the indexes match the items again', async () => {
    const folder = tempFolder();
    await using(folder, async (storage) => {
      await put(storage, 'due', { dueShard: 0, overdueAt: 1 });
      await put(storage, 'resting');
    });
    const database = rawDatabase(folder);
    const [[key, entry]] = await database.iterator({ gte: 'index-', lt: 'index.' }).all();
    await database.del(key);
    await database.put(`${key}0`, { ...entry, pk: { S: 'never-written' } });
    await database.close();

    expect(await using(folder, (storage) => keys(storage, 'due'))).toEqual(['due']);
  });

  it('a table that was still being created becomes usable', async () => {
    const folder = tempFolder();
    await using(folder, keys);
    const database = rawDatabase(folder);
    const key = `table~${TABLE_NAME}`;
    await database.put(key, { ...(await database.get(key)), TableStatus: 'CREATING' });
    await database.close();

    expect(await using(folder, keys)).toEqual([]);
  });
});

describe('the table', () => {
  it('outlives a caller that hangs up in mid-request', async () => {
    const storage = await openStorage(undefined);
    onTestFinished(() => storage.close());
    const socket = connect(Number(new URL(storage.endpoint).port), '127.0.0.1');
    socket.resume().end('POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\n{');
    await once(socket, 'close');

    expect(await keys(storage)).toEqual([]);
  });

  it('answers the calls that it has begun before it closes', async () => {
    const storage = await openStorage(undefined);
    const client = new DynamoDBClient({ ...clientOptions(storage.endpoint), maxAttempts: 1 });
    const scans = Array.from({ length: 100 }, () => keys({ ...storage, client }).catch((error) => error.code));
    await Promise.race(scans);

    await storage.close();

    for (const scan of await Promise.all(scans))
      expect([[], 'ECONNRESET', 'ECONNREFUSED', 'EPIPE']).toContainEqual(scan);
  });
});

describe('expiry', () => {
  it('deletes what has expired, a page at a time, and nothing else', async () => {
    const storage = await openStorage(undefined);
    onTestFinished(() => storage.close());
    const now = Math.floor(Date.now() / 1000);
    await put(storage, 'for-ever');
    await put(storage, 'later', { expiresAtSeconds: now + 3600 });
    for (let n = 0; n < 510; n++) await put(storage, `expired-${n}`, { expiresAtSeconds: now - 10 });
    const expireNextPage = expiry(storage.client, TABLE_NAME);

    await expireNextPage();
    expect((await keys(storage)).length).toBeGreaterThan(2);
    await expireNextPage();
    expect(await keys(storage)).toEqual(['for-ever', 'later']);
  });
});
