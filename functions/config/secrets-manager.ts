import { GetSecretValueCommand, type SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { LosslessNumber, parse } from 'lossless-json';
import { filled, SecretError } from './secret-error.ts';

/** The SDK has no timeout of its own, and a platform's login waits on this call. */
const FETCH_TIMEOUT_MS = 5_000;

export async function fetchSecret(client: SecretsManagerClient, id: string): Promise<string> {
  const answer = await client
    .send(new GetSecretValueCommand({ SecretId: id }), { abortSignal: AbortSignal.timeout(FETCH_TIMEOUT_MS) })
    .catch((error: NodeJS.ErrnoException) => {
      throw new SecretError(`secret ${id} ${whyUnfetched(error)}`);
    });
  return filled(answer.SecretString ?? new TextDecoder().decode(answer.SecretBinary), `secret ${id}`);
}

function whyUnfetched({ name, code }: NodeJS.ErrnoException): string {
  if (name === 'ResourceNotFoundException') return 'does not exist';
  if (name === 'AccessDeniedException') return 'may not be read with this AWS login';
  if (name === 'CredentialsProviderError') return 'cannot be read without an AWS login';
  if (name === 'AbortError') return 'cannot be read: Secrets Manager did not answer in time';
  return `cannot be read from Secrets Manager (${code ?? name})`;
}

export function fieldOf(json: string, id: string, key: string): string {
  const fields = parseFields(json);
  if (!fields) throw new SecretError(`secret ${id} is not a JSON object, so it has no key ${key}`);
  if (!Object.hasOwn(fields, key)) throw new SecretError(`secret ${id} has no key ${key}`);
  const value = fields[key] ?? '';
  if (typeof value === 'object' && !(value instanceof LosslessNumber)) {
    throw new SecretError(`key ${key} of secret ${id} is not text`);
  }
  return filled(String(value), `key ${key} of secret ${id}`);
}

function parseFields(json: string): Record<string, unknown> | undefined {
  const text = json.trim();
  try {
    return text.startsWith('{') ? (parse(text) as Record<string, unknown>) : undefined;
  } catch {
    // The error of `JSON.parse` is dropped, because its message quotes the secret.
    return undefined;
  }
}
