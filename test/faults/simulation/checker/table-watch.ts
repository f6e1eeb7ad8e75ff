import type { StoredOperation, StoredRecord } from '../../../../functions/store/format-1.ts';
import type { Item } from '../../../../functions/store/item-table.ts';
import { instanceOf, keyOf, type Request } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { summary, tally } from './summary.ts';

/** An operation as `osb-guard show` gives it, in true time. */
export interface Observed {
  id: string;
  key: string;
  kind: StoredOperation['kind'];
  /** The request that began it. */
  request?: Request;
  startedAt: number;
  /** What the resource was when it began. */
  beganOn?: StoredRecord['standing'];
  /** Absent also if the guard could not get the catalog. */
  maximumPollingMs?: number;
  endedAt?: number;
  /** `lost`: it was running when the table was restored from a copy without it. */
  outcome?: 'succeeded' | 'rejected' | 'failed' | 'lost';
}

/** What the table has said of each resource and operation. It reads the stored JSON. */
export class TableWatch {
  readonly operations = new Map<string, Observed>();
  readonly records = new Map<string, StoredRecord>();
  /** The keys whose records have a next step, by the broker's name and the key. */
  readonly working = new Map<string, string>();
  private readonly versions = new Map<string, number>();
  private readonly begun = new Map<Request | undefined, Observed>();

  constructor(private readonly sim: Simulation) {}

  /** Gives the operations that this write ended. */
  stored(item: Item): Observed[] {
    const record = recordOf(item);
    if (!record) return [];
    const key = keyOf(record);
    this.sim.trace(key, 'table', () => summary(key, record));
    const before = this.records.get(key);
    // The sweeper files the history of a record under a former name without changing it.
    if (before && before.broker !== record.broker && this.versions.get(`${record.broker} ${key}`) === record.version)
      return [];
    tally(this.sim, record, before);
    if (record.work?.queued || before?.work?.queued) this.sim.checker.load.queuedAt.set(key, this.sim.time.now);
    this.keep(record);
    return [record.earlier[0], record.operation].flatMap((operation) =>
      operation ? this.observe(key, operation, before?.standing) : [],
    );
  }

  /** Gives the instances of which the restored table has forgotten something. */
  restored(items: Item[]): string[] {
    const before = new Map(this.records);
    this.records.clear();
    this.working.clear();
    for (const record of items.map(recordOf)) if (record) this.keep(record);
    for (const operation of this.operations.values()) {
      if (!operation.outcome && !this.isKept(operation.key, operation.id))
        Object.assign(operation, { outcome: 'lost', endedAt: this.sim.time.now });
    }
    const changed = [...before].filter(([key, { version }]) => this.records.get(key)?.version !== version);
    return changed.map(([key]) => instanceOf(key));
  }

  operationOf(request: Request | undefined): Observed | undefined {
    return request && this.begun.get(request);
  }

  /** When a request was over, with the operation that it began. */
  endOf(request: Request): number | undefined {
    const operation = this.operationOf(request);
    return operation ? operation.endedAt : request.endedAt;
  }

  lastCreated({ key, tag }: Request): Observed | undefined {
    return [...this.operations.values()].findLast(
      (operation) => operation.key === key && operation.request?.tag === tag && operation.outcome === 'succeeded',
    );
  }

  /** A record keeps only its recent operations, and may expire. */
  isKept(key: string, id: string | undefined): boolean {
    const record = this.records.get(key);
    if (!record || (record.expiresAt ?? Number.POSITIVE_INFINITY) <= this.sim.time.now + this.sim.settings.skewMs)
      return false;
    return [record.operation, ...record.earlier].some((operation) => operation?.id === id);
  }

  private keep(record: StoredRecord): void {
    const key = keyOf(record);
    this.records.set(key, record);
    this.versions.set(`${record.broker} ${key}`, record.version);
    if (record.work) this.working.set(`${record.broker} ${key}`, key);
    else this.working.delete(`${record.broker} ${key}`);
  }

  private observe(
    key: string,
    { id, kind, userId, outcome, maximumPollingMs }: StoredOperation,
    beganOn: Observed['beganOn'],
  ): Observed[] {
    const { time, ledger } = this.sim;
    let observed = this.operations.get(id);
    if (!observed) {
      observed = {
        id,
        key,
        kind,
        request: ledger.requests.get(userId ?? ''),
        startedAt: time.now,
        beganOn,
        maximumPollingMs,
      };
      this.operations.set(id, observed);
      if (observed.request?.key === key) this.begun.set(observed.request, observed);
    }
    if (!outcome || observed.outcome === outcome.state) return [];
    observed.outcome = outcome.state;
    this.sim.count('outcome', `${kind} ${outcome.state}`);
    if (observed.endedAt !== undefined) return [];
    observed.endedAt = time.now;
    return [observed];
  }
}

function recordOf({ record }: Item): StoredRecord | undefined {
  return record === undefined ? undefined : JSON.parse(String(record));
}
