import type { Clock } from '../support/clock.ts';
import { errorName } from '../support/text.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { ciphertextOf, decrypt } from './cipher.ts';
import { expectFormat } from './expect-format.ts';
import { fingerprint } from './fingerprint.ts';
import { everyItem, type ItemTable } from './item-table.ts';
import type { RingKey } from './key-ring.ts';
import { checkValueKey } from './keys.ts';
import { sealedIn } from './sealed-in.ts';
import type { TableFacts } from './table-facts.ts';

export class KeyMismatchError extends Error {
  override readonly name = 'KeyMismatchError';

  constructor(key: string) {
    super(`The key ring does not match the table: its key "${key}" is not the one that the table was sealed with.`);
  }
}

/** `unused`: the table has nothing under the key's name, so it may still be changed. */
type Finding = 'matches' | 'unused' | 'differs';

/** What a process remembers. A ring whose text changes gives new keys, which are checked anew. */
export type KnownKeys = WeakMap<RingKey, { finding: Finding; at: number }>;

const TRUST_MISMATCH_MS = 10_000;
/** One damaged body must not condemn the right key, and the wrong one must not cost a scan of the whole table. */
const BODIES_TO_TRY = 20;

/** Holds each key against the check value that the table keeps under the key's name. */
export class KeyChecks {
  constructor(
    private readonly table: ItemTable,
    private readonly facts: TableFacts,
    private readonly clock: Clock,
    private readonly telemetry: Telemetry,
    private readonly known: KnownKeys,
  ) {}

  /** Throws if the table knows another key by this name. With `sealing`, an unused name becomes this key's. */
  async verify(key: RingKey, { sealing = false } = {}): Promise<void> {
    let known = this.known.get(key);
    const stale = known?.finding === 'differs' && this.clock.now() >= known.at + TRUST_MISMATCH_MS;
    if (!known || stale || (sealing && known.finding === 'unused')) {
      known = { finding: await this.check(key, sealing), at: this.clock.now() };
      this.known.set(key, known);
      this.telemetry.measure({ KeyMismatches: known.finding === 'differs' ? 1 : 0 });
    }
    if (known.finding === 'differs') throw new KeyMismatchError(key.name);
  }

  private async check(key: RingKey, sealing: boolean): Promise<Finding> {
    const place = checkValueKey(key.name);
    const value = fingerprint(key, place, '');
    const [item] = await this.table.get([place]);
    if (item) {
      expectFormat("A key's check value", item.format);
      return item.checkValue === value ? 'matches' : 'differs';
    }
    const { sealedWith } = await this.facts.current();
    const finding = sealedWith.includes(key.name) ? await this.tryOnStoredBodies(key) : 'unused';
    if (finding === 'differs' || (finding === 'unused' && !sealing)) return finding;
    const first = await this.table.put(
      { ...place, format: 1, checkValue: value, since: this.clock.now() },
      { version: 0 },
    );
    return first ? 'matches' : this.check(key, sealing);
  }

  private async tryOnStoredBodies(key: RingKey): Promise<Finding> {
    let failures = 0;
    for await (const item of everyItem((cursor) => this.table.scan(cursor))) {
      const sealed = sealedIn(item).find((each) => each.key === key.name);
      const bytes = sealed && (await ciphertextOf(this.table, item, sealed).catch(unlessDropped));
      if (!bytes) continue;
      try {
        decrypt(key, item, bytes);
        return 'matches';
      } catch {
        if (++failures === BODIES_TO_TRY) break;
      }
    }
    return failures > 0 ? 'differs' : 'unused';
  }
}

/** A body may be dropped between the scan and its read. */
function unlessDropped(error: unknown): undefined {
  if (errorName(error) !== 'MissingBodyError') throw error;
}
