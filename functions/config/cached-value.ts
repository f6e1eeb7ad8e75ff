import type { Clock } from '../support/clock.ts';

const KEEP_MS = 5 * 60_000;
/** After a failed refresh the last value serves this long, so that an outage does not slow every request. */
const KEEP_STALE_MS = 30_000;
/** Each wrong password causes a `forget`. Without this gap, anyone could flood Secrets Manager through the guard. */
const MIN_GAP_MS = 1_000;

/** One secret's value, loaded by one call however many wait for it. */
export class CachedValue {
  readonly #load: () => Promise<string>;
  readonly #clock: Clock;
  #current: Promise<string> | undefined;
  #lastGood: string | undefined;
  #loadedAt = 0;
  #keepUntil = 0;

  constructor(load: () => Promise<string>, clock: Clock) {
    this.#load = load;
    this.#clock = clock;
  }

  read(): Promise<string> {
    if (!this.#current || this.#clock.now() >= this.#keepUntil) this.#current = this.#refresh();
    return this.#current;
  }

  forget(): void {
    this.#keepUntil = Math.min(this.#keepUntil, this.#loadedAt + MIN_GAP_MS);
  }

  async #refresh(): Promise<string> {
    // While this load runs, every `read` shares it and `forget` starts no second one.
    this.#loadedAt = this.#keepUntil = Number.POSITIVE_INFINITY;
    try {
      this.#lastGood = await this.#load();
      this.#keepFor(KEEP_MS);
    } catch (error) {
      this.#keepFor(this.#lastGood === undefined ? MIN_GAP_MS : KEEP_STALE_MS);
      if (this.#lastGood === undefined) throw error;
    }
    return this.#lastGood;
  }

  #keepFor(ms: number): void {
    this.#loadedAt = this.#clock.now();
    this.#keepUntil = this.#loadedAt + ms;
  }
}
