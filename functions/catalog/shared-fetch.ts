import type { Clock } from '../support/clock.ts';

export interface Wish<Result> {
  /** Only wishes with the same key share a fetch. */
  key: string;
  /** When the caller stops waiting. */
  hangUpAt: number;
  /** The least time from the start of the last fetch to the start of this one. */
  gapMs: number;
  fetch(hangUpAt: number): Promise<Result>;
}

interface Batch<Result> {
  hangUpAt: number;
  result: Promise<Result>;
}

/**
 * Makes one fetch at a time. A caller never gets the result of a fetch that began before it asked: all who ask during
 * one fetch share the next.
 */
export class SharedFetch<Result> {
  private readonly waiting = new Map<string, Batch<Result>>();
  private unfinished = 0;
  private last: Promise<unknown> = Promise.resolve();
  private begunAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly clock: Clock) {}

  /** Gives nothing if the caller's time ran out while it waited for its turn. */
  async get(wish: Wish<Result>): Promise<Result | undefined> {
    const { clock } = this;
    const alone = this.unfinished === 0;
    const batch = this.waiting.get(wish.key) ?? this.enqueue(wish);
    batch.hangUpAt = Math.max(batch.hangUpAt, wish.hangUpAt);
    // Lambda freezes whatever is left running after the answer, so a lone caller sees its fetch to the end.
    if (alone || !clock.limit) return batch.result;
    const outcome = await clock.limit(wish.hangUpAt, () => Promise.allSettled([batch.result])).catch(() => undefined);
    return outcome && batch.result;
  }

  private enqueue({ key, hangUpAt, gapMs, fetch }: Wish<Result>): Batch<Result> {
    const { clock } = this;
    const run = async (): Promise<Result> => {
      // The gap may not use up the time that the fetch needs.
      const earlyMs = Math.min(this.begunAt + gapMs - clock.now(), (batch.hangUpAt - clock.now()) / 2);
      if (earlyMs > 0) await clock.sleep(earlyMs);
      this.waiting.delete(key);
      this.begunAt = clock.now();
      return fetch(batch.hangUpAt);
    };
    this.unfinished++;
    const batch: Batch<Result> = { hangUpAt, result: this.last.then(run).finally(() => this.unfinished--) };
    // Not the result itself, which would keep a whole catalog in memory.
    this.last = Promise.allSettled([batch.result]).then(() => undefined);
    this.waiting.set(key, batch);
    return batch;
  }
}
