import type { Listed } from '../../operator/import.ts';

/** `where` is a line, or a place in JSON. */
export type Entry = { where: string } & (Listed | { fault: string });

export interface Parsed {
  entries: Entry[];
  userProvided: number;
  warnings: string[];
}
