import type { Sealed } from '../lifecycle/index.ts';
import type { ItemTable, Key } from './item-table.ts';
import { BODY_PREFIX, chunkKey, dueShard } from './keys.ts';

// Large ciphertext, in chunks that are written before their owner points to them. Each chunk comes due now and then,
// so that the sweeper removes those whose writer died before it could point to them or delete them.

const CHUNK_BYTES = 300 * 1024;
const FIRST_CHECK_MS = 3_600_000;
const STILL_READ_MS = 120_000;
const NEXT_CHECK_MS = 7 * 24 * 3_600_000;

class MissingBodyError extends Error {
  override readonly name = 'MissingBodyError';
}

/** Gives the number of chunks. */
export async function writeBody(
  table: ItemTable,
  owner: Key,
  body: string,
  bytes: Buffer,
  now: number,
): Promise<number> {
  const chunks = Math.ceil(bytes.length / CHUNK_BYTES);
  for (let index = 0; index < chunks; index++) {
    const key = chunkKey(owner, body, index);
    const data = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
    await table.put({ ...key, owner: owner.sk, body, data, dueShard: dueShard(key), overdueAt: now + FIRST_CHECK_MS });
  }
  return chunks;
}

export async function readBody(table: ItemTable, owner: Key, body: string, chunks: number): Promise<Buffer> {
  const parts = await Promise.all(chunkKeys(owner, body, chunks).map(async (key) => (await table.get([key]))[0]?.data));
  if (parts.every((part) => part instanceof Uint8Array)) return Buffer.concat(parts);
  throw new MissingBodyError('A sealed body is no longer in the table.');
}

/** Removes the bodies that an owner no longer points to. Whatever this misses, the sweeper finds. */
export async function dropBodies(table: ItemTable, owner: Key, before: Sealed[], after: Sealed[]): Promise<void> {
  const kept = bodyIds(after);
  const dropped = before.flatMap((sealed) =>
    'body' in sealed && !kept.includes(sealed.body) ? chunkKeys(owner, sealed.body, sealed.chunks) : [],
  );
  await Promise.allSettled(dropped.map((key) => table.delete(key)));
}

/** Has the sweeper remove a body soon. A request that has just read its owner may still be about to open it. */
export async function dropBodySoon(table: ItemTable, owner: Key, sealed: Sealed, now: number): Promise<void> {
  for (const key of 'body' in sealed ? chunkKeys(owner, sealed.body, sealed.chunks) : []) {
    const [chunk] = await table.get([key]);
    if (chunk) await table.put({ ...chunk, overdueAt: now + STILL_READ_MS });
  }
}

/** The `bodies` attribute of an owner, by which a chunk is known to be in use. */
export function bodyList(sealed: Sealed[]): string | undefined {
  return bodyIds(sealed).join(' ') || undefined;
}

/** Deletes a chunk that has come due, unless its owner points to it. */
export async function checkChunk(table: ItemTable, key: Key, now: number): Promise<void> {
  // A later version may have other kinds of item come due.
  if (!key.sk.startsWith(BODY_PREFIX)) return;
  const [chunk] = await table.get([key]);
  if (!chunk || Number(chunk.overdueAt) > now) return;
  const [owner] = await table.get([{ pk: key.pk, sk: String(chunk.owner) }]);
  const inUse = String(owner?.bodies).split(' ').includes(String(chunk.body));
  await (inUse ? table.put({ ...chunk, overdueAt: now + NEXT_CHECK_MS }) : table.delete(key));
}

function bodyIds(sealed: Sealed[]): string[] {
  return sealed.flatMap((each) => ('body' in each ? [each.body] : []));
}

function chunkKeys(owner: Key, body: string, chunks: number): Key[] {
  return Array.from({ length: chunks }, (_, index) => chunkKey(owner, body, index));
}
