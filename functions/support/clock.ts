import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

/** Time and chance, behind one interface so that a simulation can replay both. */
export interface Clock {
  /** Milliseconds since the epoch, as is every `…At`, `…By`, `…Since` and `…Until`. */
  now(): number;
  sleep(ms: number): Promise<void>;
  /** From 0 up to, but not including, 1. */
  random(): number;
  /** Unique, and safe in a URL and in an execution's name. */
  newId(): string;
  /** At `time` aborts the work and rejects with a `TimeoutError`. A world in which no call hangs needs none. */
  limit?<T>(time: number, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms) => sleep(ms),
  random: () => Math.random(),
  newId: () => randomBytes(8).toString('hex'),
  limit: (time, work) =>
    new Promise((resolve, reject) => {
      const controller = new AbortController();
      const giveUp = (): void => {
        reject(Object.assign(new Error('There is no time left.'), { name: 'TimeoutError' }));
        controller.abort();
      };
      const leftMs = time - Date.now();
      if (leftMs <= 0) return giveUp();
      const timer = setTimeout(giveUp, Math.min(leftMs, LONGEST_TIMER_MS));
      work(controller.signal)
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    }),
};
