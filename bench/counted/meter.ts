import type { Item, ItemTable, Page } from '../../functions/store/item-table.ts';
import { TABLE } from '../../functions/store/table.ts';

export const NOTHING = {
  reads: 0,
  itemsRead: 0,
  readUnits: 0,
  writes: 0,
  /** With those of the indexes. */
  writeUnits: 0,
  openIndexWrites: 0,
  storedBytes: 0,
  requests: 0,
  executions: 0,
  transitions: 0,
  tasks: 0,
  brokerCalls: 0,
  logBytes: 0,
};

export type Usage = typeof NOTHING;

export function total(...usages: Partial<Usage>[]): Usage {
  const sum = { ...NOTHING };
  for (const usage of usages) for (const name of Object.keys(sum) as (keyof Usage)[]) sum[name] += usage[name] ?? 0;
  return sum;
}

/** Counts calls, and the units that DynamoDB bills for them. */
export function meter(table: ItemTable, count: (usage: Partial<Usage>) => void): ItemTable {
  const stored = new Map<string, Item | undefined>();

  function wrote(key: string, after: Item | undefined): void {
    const before = stored.get(key);
    stored.set(key, after);
    const [due, open] = [indexWrites('due', before, after), indexWrites('open', before, after)];
    count({
      writes: 1,
      writeUnits: units(Math.max(bytesOf(before), bytesOf(after)), 1024) + due + open,
      openIndexWrites: open,
      storedBytes: bytesOf(after) - bytesOf(before),
    });
  }

  function paged(page: Page<Item>, share: number): Page<Item> {
    const bytes = page.items.reduce((sum, item) => sum + bytesOf(item), 0);
    count({ reads: 1, itemsRead: page.items.length, readUnits: share * units(bytes, 4096) });
    return page;
  }

  return {
    async get(keys) {
      const items = await table.get(keys);
      const readUnits = items.reduce((sum, item) => sum + units(bytesOf(item), 4096), 0);
      count({ reads: 1, itemsRead: keys.length, readUnits });
      return items;
    },
    async put(item, condition) {
      const written = await table.put(item, condition);
      const key = `${item.pk} ${item.sk}`;
      wrote(key, written ? item : stored.get(key));
      return written;
    },
    async delete(key) {
      await table.delete(key);
      wrote(`${key.pk} ${key.sk}`, undefined);
    },
    query: async (pk, skPrefix, page) => paged(await table.query(pk, skPrefix, page), 1),
    // An index can't be read consistently, which halves the price.
    queryIndex: async (query) => paged(await table.queryIndex(query), 0.5),
    scan: async (cursor) => paged(await table.scan(cursor), 1),
    identity: () => table.identity(),
  };
}

/** An entry whose key changes is deleted and written again. */
function indexWrites(index: keyof typeof TABLE.indexes, before: Item | undefined, after: Item | undefined): number {
  const { partitionKey, sortKey } = TABLE.indexes[index];
  const [from, to] = [before, after].map((item) =>
    item?.[partitionKey.name] === undefined ? undefined : `${item[partitionKey.name]} ${item[sortKey.name]}`,
  );
  return from === to ? 0 : Number(from !== undefined) + Number(to !== undefined);
}

function units(bytes: number, bytesPerUnit: number): number {
  return Math.max(1, Math.ceil(bytes / bytesPerUnit));
}

function bytesOf(item: Item | undefined): number {
  let bytes = 0;
  for (const [name, value] of Object.entries(item ?? {})) {
    if (value === undefined) continue;
    bytes +=
      name.length + (typeof value === 'number' ? 1 + Math.ceil(String(value).length / 2) : Buffer.byteLength(value));
  }
  return bytes;
}
