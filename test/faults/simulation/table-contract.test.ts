import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { createDynamoTable } from '../../../functions/store/dynamo-table.ts';
import { everyItem, type ItemTable } from '../../../functions/store/item-table.ts';
import { clientOptions } from '../../../local/aws-account.ts';
import { createTable } from '../../../local/dynamodb/create-table.ts';
import { type Dynalite, startDynalite } from '../../../local/dynamodb/dynalite.ts';
import { MemoryTable } from './world/table.ts';

let dynalite: Dynalite;
let client: DynamoDBClient;
let tables = 0;

beforeAll(async () => {
  dynalite = await startDynalite();
  client = new DynamoDBClient(clientOptions(dynalite.endpoint));
});

afterAll(async () => {
  client.destroy();
  await dynalite.close();
});

async function onDynalite() {
  const name = `contract-${++tables}`;
  await createTable(client, name);
  return createDynamoTable(client, name);
}

async function all(read) {
  const items = [];
  for await (const item of everyItem(read)) items.push(item);
  return items;
}

describe.each([
  ['DynamoDB', onDynalite],
  ['the simulated table', async () => new MemoryTable({ now: () => 0, indexLagMs: 0, pageItems: 100 })],
])('%s', (_, open) => {
  const key = { pk: 'p', sk: 's' };
  let table: ItemTable;
  beforeEach(async () => {
    table = await open();
  });

  test('gives back text, numbers and bytes, and drops what is undefined', async () => {
    await table.put({ ...key, text: 'é', number: 1_893_456_000_000, bytes: Uint8Array.of(0, 255), none: undefined });
    const [item] = await table.get([key]);
    expect({ ...item, bytes: [...item.bytes] }).toStrictEqual({
      ...key,
      text: 'é',
      number: 1_893_456_000_000,
      bytes: [0, 255],
    });
  });

  test('gives an item or nothing for each key, in order', async () => {
    const [a, b, c] = ['a', 'b', 'c'].map((sk) => ({ pk: 'p', sk }));
    await table.put(a);
    await table.put(c);
    expect(await table.get([c, b, a])).toEqual([c, undefined, a]);
    expect(await table.get([])).toEqual([]);
  });

  test('replaces the whole item', async () => {
    await table.put({ ...key, old: 1 });
    await table.put({ ...key, new: 2 });
    expect(await table.get([key])).toEqual([{ ...key, new: 2 }]);
  });

  test('writes only over the version that was read, where 0 is no item', async () => {
    expect(await table.put({ ...key, version: 2 }, { version: 1 })).toBe(false);
    expect(await table.put({ ...key, version: 1 }, { version: 0 })).toBe(true);
    expect(await table.put({ ...key, version: 1 }, { version: 0 })).toBe(false);
    expect(await table.put({ ...key, version: 2 }, { version: 1 })).toBe(true);
    expect(await table.put({ ...key, version: 9 }, { version: 1 })).toBe(false);
    expect(await table.get([key])).toEqual([{ ...key, version: 2 }]);
  });

  test('lets one of many writers win', async () => {
    const writes = [1, 2, 3, 4, 5].map((writer) => table.put({ ...key, version: 1, writer }, { version: 0 }));
    const won = await Promise.all(writes);
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await table.get([key])).toMatchObject([{ writer: won.indexOf(true) + 1 }]);
  });

  test('deletes an item, also one that is not there', async () => {
    await table.put(key);
    await table.delete(key);
    await table.delete(key);
    expect(await table.get([key])).toEqual([undefined]);
  });

  test('refuses an item over 400 KB', async () => {
    await table.put({ ...key, data: new Uint8Array(399 * 1024) });
    await expect(table.put({ ...key, data: new Uint8Array(401 * 1024) })).rejects.toMatchObject({
      name: 'ValidationException',
    });
  });

  test('pages through one partition and prefix in order, past an item that is deleted meanwhile', async () => {
    for (const sk of ['b/3', 'b/10', 'a', 'b/2', 'c', 'b/4']) await table.put({ pk: 'p', sk });
    await table.put({ pk: 'q', sk: 'b/1' });
    const first = await table.query('p', 'b/', { limit: 2 });
    await table.delete(first.items[1]);
    const second = await table.query('p', 'b/', { limit: 2, cursor: first.cursor });
    expect([...first.items, ...second.items].map(({ sk }) => sk)).toEqual(['b/10', 'b/2', 'b/3', 'b/4']);
    expect(await table.query('p', 'b/', { limit: 2, cursor: second.cursor })).toEqual({ items: [] });
  });

  test('indexes only keys, of items that have both, by number and up to a bound', async () => {
    const due = (sk, overdueAt, dueShard = 1) => ({ pk: 'p', sk, dueShard, overdueAt });
    for (const item of [due('a', 100), due('b', 20), due('c', 3), due('d', 101), due('e', 5, 2), due('f', undefined)])
      await table.put({ ...item, record: 'hidden' });
    const found = await all((cursor) => table.queryIndex({ index: 'due', partition: 1, upTo: 100, limit: 2, cursor }));
    expect(found).toEqual([due('c', 3), due('b', 20), due('a', 100)]);
  });

  test('moves an index entry with its item', async () => {
    const inState = async (partition) => (await table.queryIndex({ index: 'open', partition })).items.length;
    await table.put({ ...key, openState: 'held', openSince: 0 });
    await table.put({ ...key, openState: 'leaked', openSince: 0 });
    expect([await inState('held'), await inState('leaked')]).toEqual([0, 1]);
    await table.delete(key);
    expect(await inState('leaked')).toBe(0);
  });

  test('scans every item', async () => {
    for (const pk of ['a', 'b', 'c']) await table.put({ pk, sk: 's' });
    expect((await all((cursor) => table.scan(cursor))).map(({ pk }) => pk).sort()).toEqual(['a', 'b', 'c']);
  });
});

test("the simulated table's index shows a write only after its lag", async () => {
  let now = 0;
  const table = new MemoryTable({ now: () => now, indexLagMs: 1000, pageItems: 100 });
  await table.put({ pk: 'p', sk: 's', dueShard: 1, overdueAt: 0 });
  expect((await table.queryIndex({ index: 'due', partition: 1 })).items).toHaveLength(0);
  now = 1000;
  expect((await table.queryIndex({ index: 'due', partition: 1 })).items).toHaveLength(1);
});
