import { createSecretKey, type KeyObject } from 'node:crypto';
import type { Reveal, Sealed } from '../lifecycle/index.ts';
import type { Clock } from '../support/clock.ts';
import { writeBody } from './bodies.ts';
import { ciphertextOf, decrypt, encrypt, mac } from './cipher.ts';
import { expectFormat } from './expect-format.ts';
import { fingerprint, parseFingerprint, underNewKey } from './fingerprint.ts';
import type { ItemTable, Key } from './item-table.ts';
import type { KeyChecks } from './key-checks.ts';
import type { KeyRing, RingKey } from './key-ring.ts';
import { retiredKey } from './keys.ts';
import type { StoredNames } from './stored-names.ts';

const INLINE_BYTES = 8 * 1024;

/** Seals and opens bodies, and fingerprints requests, with keys that match the table. */
export class Vault {
  /** The retired keys that are known to be in the table. */
  private readonly kept = new Set<string>();

  constructor(
    private readonly table: ItemTable,
    private readonly names: StoredNames,
    private readonly ring: KeyRing,
    private readonly checks: KeyChecks,
    private readonly clock: Clock,
  ) {}

  /** The current key. Throws unless every key of the ring matches the table. */
  async sealingKey(): Promise<RingKey> {
    const current = await this.ring.key();
    for (const key of this.ring.keys()) if (key !== current) await this.verified(key);
    return this.verified(current, { sealing: true });
  }

  async seal(owner: Key, plain: string | Uint8Array): Promise<Sealed> {
    const key = await this.sealingKey();
    const stored = this.names.storedKey(owner);
    const bytes = encrypt(key, stored, plain);
    if (bytes.length <= INLINE_BYTES) return { format: 1, key: key.name, data: bytes.toString('base64') };
    const body = this.clock.newId();
    return {
      format: 1,
      key: key.name,
      body,
      chunks: await writeBody(this.table, stored, body, bytes, this.clock.now()),
    };
  }

  async open(owner: Key, sealed: Sealed): Promise<Buffer> {
    expectFormat('A sealed body', sealed.format);
    const key = await this.ring.key(sealed.key);
    const stored = this.names.storedKey(owner);
    const bytes = await ciphertextOf(this.table, stored, sealed);
    try {
      return decrypt(key, stored, bytes);
    } catch (error) {
      // The wrong key is the likeliest cause, and the cipher's own error does not name it.
      await this.verified(key);
      throw error;
    }
  }

  async openText(owner: Key, sealed: Sealed | undefined): Promise<string | undefined> {
    return sealed && (await this.open(owner, sealed)).toString();
  }

  /** Opens a broker's texts for a description. One that can't be opened is left out, since the rest is still of use. */
  async reveal(owner: Key, texts: (Sealed | undefined)[]): Promise<Reveal> {
    const opened = await Promise.all(texts.map((text) => this.openText(owner, text).catch(() => undefined)));
    return (text) => opened[texts.indexOf(text)];
  }

  async fingerprint(owner: Key, request: string): Promise<string> {
    return fingerprint(await this.sealingKey(), this.names.storedKey(owner), request);
  }

  /** Compares under the keys that the stored fingerprint names. */
  async matches(owner: Key, request: string, stored: string | undefined): Promise<boolean> {
    if (stored === undefined) return false;
    const parsed = parseFingerprint(stored);
    const key = await this.ring.key(parsed.key);
    const keys = [...(await Promise.all(parsed.earlier.map((name) => this.retired(name)))), key.fingerprinting];
    if (keys.reduce((text, each) => mac(each, this.names.storedKey(owner), text), request) === parsed.mac) return true;
    // Under the wrong key a repeat would pass for another request, and get 409.
    await this.verified(key);
    return false;
  }

  /** Moves a fingerprint to the current key. The table keeps what it needs of the old one, sealed. That opens no body. */
  async refingerprint(owner: Key, stored: string): Promise<string> {
    const parsed = parseFingerprint(stored);
    const place = retiredKey(parsed.key);
    if (!this.kept.has(parsed.key) && !(await this.table.get([place]))[0]) {
      const { fingerprinting } = await this.verified(await this.ring.key(parsed.key));
      const retired = JSON.stringify({ format: 1, sealed: await this.seal(place, fingerprinting.export()) });
      await this.table.put({ ...place, version: 1, retired }, { version: 0 });
    }
    this.kept.add(parsed.key);
    return underNewKey(await this.sealingKey(), this.names.storedKey(owner), parsed);
  }

  private async retired(name: string): Promise<KeyObject> {
    const [item] = await this.table.get([retiredKey(name)]);
    if (!item) return (await this.ring.key(name)).fingerprinting;
    const { format, sealed } = JSON.parse(String(item.retired)) as { format: unknown; sealed: Sealed };
    expectFormat('A retired key', format);
    return createSecretKey(await this.open(item, sealed));
  }

  private async verified(key: RingKey, use?: { sealing: boolean }): Promise<RingKey> {
    try {
      await this.checks.verify(key, use);
      return key;
    } catch (error) {
      // So that a ring which is put right is seen by the next request.
      this.ring.forget();
      throw error;
    }
  }
}
