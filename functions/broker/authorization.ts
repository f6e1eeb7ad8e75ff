import type { SecretRef } from '../config/config.ts';
import { SecretError, type Secrets } from '../config/secrets.ts';
import { errorName } from '../support/text.ts';
import { Unsendable } from './problems.ts';

export function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

export function bearer(token: string): string {
  const trimmed = token.trim();
  if (!/^[\x20-\x7e]+$/.test(trimmed)) throw new Unsendable({ kind: 'tokenNotValid' });
  return `Bearer ${trimmed}`;
}

export function readBrokerSecret(secrets: Secrets, ref: SecretRef): Promise<string> {
  return secrets.read(ref).catch((error: unknown) => {
    throw new Unsendable({
      kind: 'secretUnreadable',
      why: error instanceof SecretError ? error.message : errorName(error),
    });
  });
}
