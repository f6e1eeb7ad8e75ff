import { setTimeout } from 'node:timers/promises';

/** How time passes for a model: really, over HTTP, or virtually in the differential check. */
export interface Timing {
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Gives nothing if `work` takes longer. */
  within<T>(ms: number, work: (signal?: AbortSignal) => Promise<T>): Promise<T | undefined>;
}

const PAUSE_MS = 60;
/** Added to each timeout, for a busy machine. A slow broker is slower still: it waits for the platform's answer. */
const ALLOWANCE_MS = 15_000;

/** Real time, with every pause cut short. */
export class HurriedTiming implements Timing {
  /** Shortens the platform's timeout. */
  scale = 1;
  timeouts = 0;

  now(): number {
    return Date.now();
  }

  sleep(): Promise<void> {
    return setTimeout(PAUSE_MS);
  }

  within<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const signal = AbortSignal.timeout(ms * this.scale + ALLOWANCE_MS);
    return work(signal).catch((error) => {
      if (!signal.aborted) throw error;
      this.timeouts++;
      return undefined;
    });
  }
}
