import { readFileSync } from 'node:fs';

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'does not exist',
  EISDIR: 'is a folder',
  EACCES: 'may not be read by this user',
};

/** Reads UTF-8, or the UTF-16 that Notepad and PowerShell write, without the byte-order mark. */
export function readTextFile(path: string): string {
  const bytes = readFileSync(path);
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** Editors and `echo` end a file with a line break, which is no part of the value. */
export function readValueFile(path: string): string {
  return readTextFile(path).replace(/\r?\n$/, '');
}

export function whyUnreadable(error: unknown): string {
  const code = (error as NodeJS.ErrnoException).code ?? 'unknown cause';
  return CAUSES[code] ?? `cannot be read (${code})`;
}

export function encodingOf([first, second]: Uint8Array): string {
  // With no byte-order mark, a zero among the first two bytes means UTF-16.
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
