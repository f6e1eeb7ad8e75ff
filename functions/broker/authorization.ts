import type { SecretRef } from '../config/config.ts';
import type { Secrets } from '../config/secrets.ts';
import { Unsendable } from './problems.ts';

export function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

export function bearer(token: string): string {
  const trimmed = token.trim();
  if (!/^[\x20-\x7e]+$/.test(trimmed)) throw new Unsendable({ kind: 'tokenNotValid' });
  return `Bearer ${trimmed}`;
}

export function readLoginSecret(secrets: Secrets, ref: SecretRef): Promise<string> {
  return secrets.read(ref).catch(() => {
    throw new Unsendable({ kind: 'loginSecretUnreadable' });
  });
}
