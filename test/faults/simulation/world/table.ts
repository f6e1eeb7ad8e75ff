import type { IndexQuery, Item, ItemTable, Key, Page } from '../../../../functions/store/item-table.ts';
import { TABLE } from '../../../../functions/store/table.ts';

const MAX_ITEM_BYTES = 400 * 1024;

export interface TableOptions {
  now(): number;
  indexLagMs: number;
  /** Stands in for DynamoDB's page of 1 MB. */
  pageItems: number;
  /** Stands in for DynamoDB's TableId. */
  identity?: string;
  onPut?(item: Item): void;
}

/** DynamoDB in memory, without faults: each process adds its own. */
export class MemoryTable implements ItemTable {
  private readonly items = new Map<string, Item>();
  private readonly indexed = new Map<string, Item>();
  private readonly unindexed: { at: number; id: string; item?: Item }[] = [];

  constructor(
    private readonly options: TableOptions,
    backup: Item[] = [],
  ) {
    for (const item of backup) for (const items of [this.items, this.indexed]) items.set(idOf(item), item);
  }

  backUp(): Item[] {
    return [...this.items.values()];
  }

  async identity(): Promise<string | undefined> {
    return this.options.identity;
  }

  async get(keys: Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.items.get(idOf(key)));
  }

  async put(given: Item, condition?: { version: number }): Promise<boolean> {
    const item = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) as Item;
    if (sizeOf(item) > MAX_ITEM_BYTES) throw Object.assign(new Error('Too large.'), { name: 'ValidationException' });
    const id = idOf(item);
    const stored = this.items.get(id);
    if (condition && (condition.version === 0 ? stored : stored?.version !== condition.version)) return false;
    this.items.set(id, item);
    this.unindexed.push({ at: this.options.now(), id, item });
    this.options.onPut?.(item);
    return true;
  }

  async delete(key: Key): Promise<void> {
    this.items.delete(idOf(key));
    this.unindexed.push({ at: this.options.now(), id: idOf(key) });
  }

  async query(pk: string, skPrefix: string, page: { limit?: number; cursor?: string }): Promise<Page<Item>> {
    const found = [...this.items.values()].filter((item) => item.pk === pk && item.sk.startsWith(skPrefix));
    return this.page(found, idOf, page);
  }

  async queryIndex({ index, partition, upTo = Number.MAX_SAFE_INTEGER, ...page }: IndexQuery): Promise<Page<Item>> {
    this.catchUp();
    const [hash, range] = [TABLE.indexes[index].partitionKey.name, TABLE.indexes[index].sortKey.name];
    const found: Item[] = [];
    for (const item of this.indexed.values()) {
      if (item[hash] === partition && Number(item[range]) <= upTo)
        found.push({ pk: item.pk, sk: item.sk, [hash]: partition, [range]: item[range] });
    }
    return this.page(found, (item) => String(item[range]).padStart(16, '0') + idOf(item), page);
  }

  async scan(cursor?: string): Promise<Page<Item>> {
    return this.page([...this.items.values()], idOf, { cursor });
  }

  private catchUp(): void {
    const { now, indexLagMs } = this.options;
    while (this.unindexed[0] && this.unindexed[0].at + indexLagMs <= now()) {
      const { id, item } = this.unindexed[0];
      if (item) this.indexed.set(id, item);
      else this.indexed.delete(id);
      this.unindexed.shift();
    }
  }

  /** Like DynamoDB, gives a cursor with every full page, even the last. */
  private page(found: Item[], order: (item: Item) => string, page: { limit?: number; cursor?: string }): Page<Item> {
    const size = Math.min(page.limit ?? Number.POSITIVE_INFINITY, this.options.pageItems);
    const items = found
      .filter((item) => page.cursor === undefined || order(item) > page.cursor)
      .map((item) => ({ item, bytes: Buffer.from(order(item)) }))
      .sort((a, b) => Buffer.compare(a.bytes, b.bytes))
      .slice(0, size)
      .map(({ item }) => item);
    const last = items[size - 1];
    return { items, cursor: last && order(last) };
  }
}

function idOf({ pk, sk }: Key): string {
  return `${pk}\n${sk}`;
}

function sizeOf(item: Item): number {
  let bytes = 0;
  for (const [name, value] of Object.entries(item))
    bytes += name.length + (typeof value === 'number' ? 8 : Buffer.byteLength(value ?? ''));
  return bytes;
}
