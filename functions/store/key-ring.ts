import { createSecretKey, hkdfSync, type KeyObject } from 'node:crypto';
import type { SecretRef } from '../config/config.ts';
import type { Secrets } from '../config/secrets.ts';
import { parseObject, textOf } from '../support/json.ts';
import { expectFormat } from './expect-format.ts';

export interface RingKey {
  name: string;
  sealing: KeyObject;
  fingerprinting: KeyObject;
}

class KeyRingError extends Error {
  override readonly name = 'KeyRingError';
}

const MIN_KEY_LENGTH = 32;

/** A flat JSON secret: `format`, the name of the `current` key, and each key as a long random string. */
export class KeyRing {
  private parsed?: { text: string; current: string; keys: Map<string, RingKey> };

  constructor(
    private readonly secrets: Secrets,
    private readonly ref: SecretRef,
  ) {}

  /** The key of that name, or else the current one. */
  async key(name?: string): Promise<RingKey> {
    const cached = await this.find(name);
    if (cached) return cached;
    // Another process may already seal with a key that was added after this one last read the ring.
    this.forget();
    const key = await this.find(name);
    if (!key)
      throw new KeyRingError(
        `The key ring has no key "${name ?? this.parsed?.current}" of ${MIN_KEY_LENGTH} characters or more.`,
      );
    return key;
  }

  /** Every key of the ring as `key` last read it. */
  keys(): RingKey[] {
    return [...(this.parsed?.keys.values() ?? [])];
  }

  forget(): void {
    this.secrets.forget(this.ref);
  }

  private async find(name: string | undefined): Promise<RingKey | undefined> {
    const text = await this.secrets.read(this.ref);
    if (this.parsed?.text !== text) this.parsed = { text, ...parseRing(text) };
    return this.parsed.keys.get(name ?? this.parsed.current);
  }
}

function parseRing(text: string): { current: string; keys: Map<string, RingKey> } {
  const ring = parseObject(text, 1);
  if (!ring) throw new KeyRingError('The key ring is not a flat JSON object.');
  const { format, current, ...rest } = ring;
  expectFormat('The key ring', format);
  const keys = new Map<string, RingKey>();
  for (const [name, secret] of Object.entries(rest)) {
    if (typeof secret !== 'string' || secret.length < MIN_KEY_LENGTH) continue;
    keys.set(name, { name, sealing: derive(secret, 'sealing'), fingerprinting: derive(secret, 'fingerprinting') });
  }
  return { current: textOf(current) ?? '', keys };
}

function derive(secret: string, purpose: string): KeyObject {
  return createSecretKey(Buffer.from(hkdfSync('sha256', secret, 'osb-guard', purpose, 32)));
}
