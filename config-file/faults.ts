import { ConfigError } from './config-error.ts';

export type Path = readonly PropertyKey[];

/** Where a value was written, and where its keys or items were. */
export interface Location {
  line: number;
  children: Map<PropertyKey, Location>;
}

/** Collects what is wrong with a file, so that one run reports it all. */
export class Faults {
  readonly #file: string;
  readonly #found: { line: number; cause: string }[] = [];
  readonly root: Location = { line: 1, children: new Map() };

  constructor(file: string) {
    this.#file = file;
  }

  onLine(line: number, cause: string): void {
    this.#found.push({ line, cause });
  }

  /** `predicate` continues a sentence that begins with the path. */
  at(path: Path, predicate: string): void {
    this.onLine(this.lineOf(path), `${nameOf(path)} ${predicate}`);
  }

  /** For a key that was left out, this is the line of what should hold it. */
  lineOf(path: Path): number {
    return path.reduce((place: Location, key) => place.children.get(key) ?? place, this.root).line;
  }

  toError(): ConfigError {
    const sorted = this.#found.toSorted((a, b) => a.line - b.line);
    return new ConfigError([...new Set(sorted.map(({ line, cause }) => `${this.#file}:${line}: ${cause}`))]);
  }

  throwIfAny(): void {
    if (this.#found.length > 0) throw this.toError();
  }
}

export function nameOf(path: Path): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return steps.join('').slice(1) || 'the file';
}
