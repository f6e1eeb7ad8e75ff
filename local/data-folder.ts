import { randomBytes, randomInt } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const FORMAT = 1;
const KEY_ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const KEY_LENGTH = 64;

export interface DataFolder {
  root: string;
  format: string;
  keyRing: string;
  runtime: string;
  table: string;
  duplicates: string;
  messages: string;
}

/** The paths in a data folder. Refuses a folder that a newer version wrote, and changes nothing. */
export function dataFolder(dataDir: string): DataFolder {
  const root = resolve(dataDir);
  const folder = {
    root,
    format: join(root, 'format.json'),
    keyRing: join(root, 'key-ring.json'),
    runtime: join(root, 'runtime.json'),
    table: join(root, 'table'),
    duplicates: join(root, 'duplicates.jsonl'),
    messages: join(root, 'messages.jsonl'),
  };
  if (existsSync(folder.format)) checkFormat(folder);
  return folder;
}

export function makeFolder({ root }: DataFolder): void {
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const why = code === 'EEXIST' || code === 'ENOTDIR' ? 'a file is in the way' : code;
    throw new Error(`The data folder ${root} can't be made: ${why}.`, { cause });
  }
}

/** Gives a new folder its key ring and its format, the format last. Call it only while holding the table's lock. */
export function initialize(folder: DataFolder): void {
  const isNew = !existsSync(folder.format);
  if (!existsSync(folder.keyRing)) {
    // A fresh key would open none of the bodies that are already sealed.
    if (!isNew) throw new Error(`${folder.keyRing} is missing. Restore it, or start over with an empty data folder.`);
    writeJson(folder.keyRing, newKeyRing());
  }
  if (isNew) writeJson(folder.format, { format: FORMAT });
}

export function newKeyRing(): object {
  const key = Array.from({ length: KEY_LENGTH }, () => KEY_ALPHABET[randomInt(KEY_ALPHABET.length)]).join('');
  return { format: '1', current: 'k1', k1: key };
}

/** The file is whole or absent however the process ends, and only its owner can read it. */
export function writeJson(path: string, value: object): void {
  const draft = `${path}.${randomBytes(4).toString('hex')}.tmp`;
  writeFileSync(draft, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600, flag: 'wx', flush: true });
  renameSync(draft, path);
}

function checkFormat(folder: DataFolder): void {
  const text = readFileSync(folder.format, 'utf8');
  let format: unknown;
  try {
    format = JSON.parse(text).format;
  } catch {
    // Text that is not JSON gets the same message as JSON with no format.
  }
  if (typeof format !== 'number') throw new Error(`${folder.format} is damaged: it names no format.`);
  if (format > FORMAT) {
    throw new Error(
      `The data folder ${folder.root} has format ${format}, and this osb-guard reads up to ${FORMAT}. ` +
        'Upgrade osb-guard, or choose another folder with --data.',
    );
  }
}
