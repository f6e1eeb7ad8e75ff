import { createCipheriv, createDecipheriv, createHmac, type KeyObject, randomBytes } from 'node:crypto';
import type { Sealed } from '../lifecycle/index.ts';
import { readBody } from './bodies.ts';
import type { ItemTable, Key } from './item-table.ts';
import type { RingKey } from './key-ring.ts';

// AES-256-GCM and HMAC, bound to the owner's key as it is stored, so that nothing can be moved to another record.

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function encrypt(key: RingKey, owner: Key, plain: string | Uint8Array): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key.sealing, nonce).setAAD(binding(owner));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

export function decrypt(key: RingKey, owner: Key, bytes: Buffer): Buffer {
  const decipher = createDecipheriv('aes-256-gcm', key.sealing, bytes.subarray(0, NONCE_BYTES), {
    authTagLength: TAG_BYTES,
  });
  decipher.setAAD(binding(owner)).setAuthTag(bytes.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}

export async function ciphertextOf(table: ItemTable, owner: Key, sealed: Sealed): Promise<Buffer> {
  return 'data' in sealed ? Buffer.from(sealed.data, 'base64') : readBody(table, owner, sealed.body, sealed.chunks);
}

export function mac(key: KeyObject, owner: Key, text: string): string {
  return createHmac('sha256', key).update(binding(owner)).update(text).digest('base64url');
}

function binding({ pk, sk }: Key): Buffer {
  return Buffer.from(`${pk}\n${sk}\n`);
}
