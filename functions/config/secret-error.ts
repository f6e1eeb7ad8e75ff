/**
 * Names the secret, variable or file, and what is wrong. The original error is left out, as it could quote the value.
 */
export class SecretError extends Error {
  override name = 'SecretError';
}

export function filled(value: string, source: string): string {
  if (value === '') throw new SecretError(`${source} is empty`);
  return value;
}
