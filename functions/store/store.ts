import {
  afterExpiry,
  bodiesOf,
  isEvidenceOnly,
  type OpenState,
  type Records,
  type ResourceId,
  type ResourceRecord,
} from '../lifecycle/index.ts';
import type { Clock } from '../support/clock.ts';
import { dropBodies } from './bodies.ts';
import { everyItem, type Item, type ItemTable, type Key, type Page } from './item-table.ts';
import { BINDING_PREFIX, instanceOf, pauseKey, resourceKey, resourceOfKey } from './keys.ts';
import { fromItem, toItem } from './record-item.ts';

/** One consistent read. An expired record counts as none, but a write must still name its version. */
export interface Snapshot extends Records {
  version: number;
  /** Only if asked for. */
  paused?: boolean;
}

export interface Pause {
  at: number;
  by: string;
  why?: string;
}

const REMEMBERED_WRITES = 8;

/** Records and pauses. */
export class Store {
  constructor(
    readonly table: ItemTable,
    private readonly clock: Clock,
  ) {}

  /** A binding comes with its instance. */
  async read(resource: ResourceId, also: { pause?: boolean } = {}): Promise<Snapshot> {
    const keys = [resourceKey(resource)];
    if (resource.bindingId !== undefined) keys.push(resourceKey(instanceOf(resource)));
    if (also.pause) keys.push(pauseKey(resource.broker));
    const items = await this.table.get(keys);
    return {
      record: this.live(items[0]),
      version: Number(items[0]?.version ?? 0),
      instance: resource.bindingId === undefined ? undefined : this.live(items[1]),
      paused: also.pause ? items.at(-1) !== undefined : undefined,
    };
  }

  /** In one call, so at most 100 and none twice. A binding comes without its instance. */
  async readMany(resources: ResourceId[]): Promise<Snapshot[]> {
    const items = await this.table.get(resources.map(resourceKey));
    return items.map((item) => ({ record: this.live(item), version: Number(item?.version ?? 0) }));
  }

  /** Writes the record unless another writer came since the read. Gives what was stored, or nothing on a conflict. */
  async write(read: Snapshot, record: ResourceRecord): Promise<ResourceRecord | undefined> {
    const token = this.clock.newId().slice(-8);
    const next = { ...record, version: read.version + 1, writes: [...record.writes, token].slice(-REMEMBERED_WRITES) };
    const key = resourceKey(next);
    // A write may land and still be reported as an error or, after the SDK's own retry, as a conflict.
    const landed = async (): Promise<boolean> => {
      const [item] = await this.table.get([key]);
      return item !== undefined && fromItem(item).writes.includes(token);
    };
    const stored = await this.table.put(toItem(next), { version: read.version }).then(
      (written) => written || landed(),
      async (error: unknown) => (await landed()) || Promise.reject(error),
    );
    if (!stored) return undefined;
    if (read.record) await dropBodies(this.table, key, bodiesOf(read.record), bodiesOf(next));
    return next;
  }

  async bindings(instance: ResourceId, page: { limit?: number; cursor?: string }): Promise<Page<ResourceRecord>> {
    const { items, cursor } = await this.table.query(resourceKey(instance).pk, BINDING_PREFIX, page);
    return { items: items.map((item) => this.live(item)).filter((record) => record !== undefined), cursor };
  }

  /** Through an index, which may lag: read each record before acting on it. */
  overdue(shard: number, now: number): AsyncGenerator<Key> {
    return everyItem((cursor) => this.table.queryIndex({ index: 'due', partition: shard, upTo: now, cursor }));
  }

  /** Through an index, oldest operation first. Under `review` is what has one and is in no open state. */
  async *inState(state: OpenState | 'review'): AsyncGenerator<ResourceId & { since: number }> {
    for await (const item of everyItem((cursor) =>
      this.table.queryIndex({ index: 'open', partition: state, cursor }),
    )) {
      const resource = resourceOfKey(item);
      if (resource) yield { ...resource, since: Number(item.openSince) };
    }
  }

  /** Reads the whole table. A record that holds only evidence is left out. */
  async *everyRecord(): AsyncGenerator<ResourceRecord> {
    for await (const item of everyItem((cursor) => this.table.scan(cursor))) {
      const record = resourceOfKey(item) && this.live(item);
      if (record && !isEvidenceOnly(record)) yield record;
    }
  }

  async pauseOf(broker: string): Promise<Pause | undefined> {
    const [item] = await this.table.get([pauseKey(broker)]);
    return item && (JSON.parse(String(item.pause)) as Pause);
  }

  async pause(broker: string, pause: Pause): Promise<void> {
    await this.table.put({ ...pauseKey(broker), pause: JSON.stringify({ format: 1, ...pause }) });
  }

  async resume(broker: string): Promise<void> {
    await this.table.delete(pauseKey(broker));
  }

  /** DynamoDB serves expired items for days. */
  private live(item: Item | undefined): ResourceRecord | undefined {
    const record = item && fromItem(item);
    return record && afterExpiry(record, this.clock.now());
  }
}
