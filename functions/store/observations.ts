import type { OperationKind, ResourceId } from '../lifecycle/index.ts';
import { expectFormat } from './expect-format.ts';
import { everyItem, type ItemTable } from './item-table.ts';

const PREFIX = 'observed/';
export const HOUR_MS = 3_600_000;

/** What `report` needs of observed traffic, apart from the records, which forget it when an id is used again. */
export type Note =
  /** The first request of an hour. */
  { is: 'traffic'; at: number } | ({ is: 'duplicate'; at: number; kind: OperationKind } & Omit<ResourceId, 'broker'>);

/** Of several notes with one `name`, the first is kept. */
export async function writeNote(
  table: ItemTable,
  broker: string,
  name: string,
  note: Note,
  expiresAt: number,
): Promise<void> {
  const item = {
    version: 1,
    note: JSON.stringify({ format: 1, ...note }),
    expiresAtSeconds: Math.ceil(expiresAt / 1000),
  };
  await table.put({ pk: broker, sk: PREFIX + name, ...item }, { version: 0 });
}

/** In no order. Some may have expired. */
export async function* readNotes(table: ItemTable, broker: string): AsyncGenerator<Note> {
  for await (const item of everyItem((cursor) => table.query(broker, PREFIX, { cursor }))) {
    const note = JSON.parse(String(item.note)) as Note & { format: number };
    expectFormat('A note of observed traffic', note.format);
    yield note;
  }
}
