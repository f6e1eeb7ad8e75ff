import type { Problem } from '../osb/problem.ts';
import type { Clock } from '../support/clock.ts';
import { Unsendable } from './problems.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A real timer rather than `clock.sleep`, which could not be cancelled. */
export function timerAt(time: number, clock: Clock, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(Math.max(time - clock.now(), 0), LONGEST_TIMER_MS));
}

/** Stops waiting at `time`. The work goes on, since other calls may share it. */
export function waitUntil<T>(time: number, clock: Clock, work: Promise<T>, problem: Problem): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = timerAt(time, clock, () => reject(new Unsendable(problem)));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
