import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Sealed } from '../lifecycle/index.ts';
import { bodyList, dropBodies } from './bodies.ts';
import { expectFormat } from './expect-format.ts';
import type { ItemTable } from './item-table.ts';
import { catalogKey } from './keys.ts';
import type { Vault } from './vault.ts';

export interface CatalogPointer {
  format: 1;
  version: number;
  digest: string;
  /** A catalog may hold a dashboard client's secret. */
  sealed: Sealed;
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

/** A broker's last good catalog: chunks first and the pointer last, so that a reader never meets half of one. */
export class CatalogCopies {
  constructor(
    private readonly table: ItemTable,
    private readonly vault: Vault,
  ) {}

  async pointer(broker: string): Promise<CatalogPointer | undefined> {
    const [item] = await this.table.get([catalogKey(broker)]);
    const pointer = item && (JSON.parse(String(item.pointer)) as CatalogPointer);
    if (pointer) expectFormat('The stored catalog', pointer.format);
    return pointer;
  }

  async read(broker: string, pointer: CatalogPointer): Promise<string> {
    return gunzipSync(await this.vault.open(catalogKey(broker), pointer.sealed)).toString();
  }

  /** Of two writers at once, either copy will do. */
  async write(broker: string, text: string, digest: string): Promise<void> {
    const before = await this.pointer(broker);
    if (before?.digest === digest) return;
    const key = catalogKey(broker);
    const read = before?.version ?? 0;
    const sealed = await this.vault.seal(key, gzipSync(text));
    const pointer: CatalogPointer = { format: 1, version: read + 1, digest, sealed };
    const item = { ...key, version: pointer.version, pointer: JSON.stringify(pointer), bodies: bodyList([sealed]) };
    if ((await this.table.put(item, { version: read })) && before)
      await dropBodies(this.table, key, [before.sealed], []);
  }
}
