import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import type { Reveal, Sealed } from '../lifecycle/index.ts';
import type { Clock } from '../support/clock.ts';
import { readBody, writeBody } from './bodies.ts';
import { expectFormat } from './expect-format.ts';
import type { ItemTable, Key } from './item-table.ts';
import type { KeyRing, RingKey } from './key-ring.ts';

const INLINE_BYTES = 8 * 1024;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Seals with AES-256-GCM, bound to the owner's key in the table, so that ciphertext can't be moved to another record. */
export class Vault {
  constructor(
    private readonly table: ItemTable,
    private readonly ring: KeyRing,
    private readonly clock: Clock,
  ) {}

  async seal(owner: Key, plain: string | Uint8Array): Promise<Sealed> {
    const key = await this.ring.key();
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key.sealing, nonce).setAAD(binding(owner));
    const bytes = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    if (bytes.length <= INLINE_BYTES) return { format: 1, key: key.name, data: bytes.toString('base64') };
    const body = this.clock.newId();
    return {
      format: 1,
      key: key.name,
      body,
      chunks: await writeBody(this.table, owner, body, bytes, this.clock.now()),
    };
  }

  async open(owner: Key, sealed: Sealed): Promise<Buffer> {
    expectFormat('A sealed body', sealed.format);
    const key = await this.ring.key(sealed.key);
    const bytes =
      'data' in sealed
        ? Buffer.from(sealed.data, 'base64')
        : await readBody(this.table, owner, sealed.body, sealed.chunks);
    const decipher = createDecipheriv('aes-256-gcm', key.sealing, bytes.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(binding(owner)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  }

  async openText(owner: Key, sealed: Sealed | undefined): Promise<string | undefined> {
    return sealed && (await this.open(owner, sealed)).toString();
  }

  /** Opens a broker's texts for a description. One that can't be opened is left out, since the rest is still of use. */
  async reveal(owner: Key, texts: (Sealed | undefined)[]): Promise<Reveal> {
    const opened = await Promise.all(texts.map((text) => this.openText(owner, text).catch(() => undefined)));
    return (text) => opened[texts.indexOf(text)];
  }

  /** `format.mac.key`. Keyed, because a plain hash would let a reader of the table guess parameters. */
  async fingerprint(owner: Key, request: string): Promise<string> {
    return fingerprint(await this.ring.key(), owner, request);
  }

  /** Compares under the key that the stored fingerprint names. */
  async matches(owner: Key, request: string, stored: string | undefined): Promise<boolean> {
    if (stored === undefined) return false;
    const [format, , ...name] = stored.split('.');
    expectFormat('A fingerprint', format);
    return fingerprint(await this.ring.key(name.join('.')), owner, request) === stored;
  }
}

function binding({ pk, sk }: Key): Buffer {
  return Buffer.from(`${pk}\n${sk}\n`);
}

function fingerprint(key: RingKey, owner: Key, request: string): string {
  const mac = createHmac('sha256', key.fingerprinting).update(binding(owner)).update(request).digest('base64url');
  return `1.${mac}.${key.name}`;
}
