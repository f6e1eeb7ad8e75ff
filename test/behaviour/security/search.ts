import { constants, gunzipSync } from 'node:zlib';
import type { Guard } from '../../harness/index.ts';

export type Location = 'logs' | 'metrics' | 'executions' | 'table';

/** From now on, keeps every item that is written, since a secret may be in the table only for a moment. */
export function watchPlaces(guard: Guard): () => Promise<Record<Location, string>> {
  const { table } = guard.services;
  const put = table.put.bind(table);
  const written: unknown[] = [];
  table.put = (item, condition) => {
    written.push(item);
    return put(item, condition);
  };
  return async () => ({
    logs: guard.lines.filter((line) => !line.includes('"_aws"')).join('\n'),
    metrics: guard.lines.filter((line) => line.includes('"_aws"')).join('\n'),
    executions: bytesOf(await guard.backstage.executions()),
    table: bytesOf([written, await guard.backstage.scan()]),
  });
}

/** Whether the secret is there as it is, in hex, in base64 at any offset, or gzipped. */
export function holds(haystack: string, secret: string): boolean {
  const hex = Buffer.from(secret).toString('hex');
  const base64 = (['base64', 'base64url'] as const).flatMap((encoding) =>
    // Only whole groups of three bytes are encoded the same whatever surrounds them.
    [0, 1, 2].map((skip) =>
      Buffer.from(secret.slice(skip, secret.length - ((secret.length - skip) % 3))).toString(encoding),
    ),
  );
  const forms = [secret, hex, hex.toUpperCase(), ...base64];
  return [haystack, ...unzipped(haystack)].some((text) => forms.some((form) => text.includes(form)));
}

function unzipped(haystack: string): string[] {
  return (haystack.match(/H4sI[\w+/-]+/g) ?? []).flatMap((packed) => {
    try {
      return gunzipSync(Buffer.from(packed, 'base64'), { finishFlush: constants.Z_SYNC_FLUSH }).toString('latin1');
    } catch {
      // Ciphertext can look like the start of gzip by chance.
      return [];
    }
  });
}

function bytesOf(value: unknown): string {
  if (value instanceof Uint8Array)
    return `${Buffer.from(value).toString('latin1')}\n${Buffer.from(value).toString('base64')}`;
  if (typeof value !== 'object' || value === null) return String(value);
  return Object.entries(value)
    .map(([key, each]) => `${key}\n${bytesOf(each)}`)
    .join('\n');
}
