import { setTimeout } from 'node:timers/promises';
import { Store } from '../../functions/store/store.ts';
import { CurrentStep } from '../../functions/worker/current-step.ts';

const STALL_MS = 1500;

/** Ways in which a busy machine upsets the usual order of events. Each gives the function that ends it. */
const LAGS = {
  /** An open request is slow to see what a worker has done. */
  requests: () => delay(Store.prototype, 'readMany', 700),
  /** A worker is slow to store what it is about to do, or has done. */
  workers: () => delay(CurrentStep.prototype, 'applyAndGoOn', 150),
  /** The whole process stands still, and then its timers are all due at once. */
  stalls: () => {
    const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, STALL_MS);
    const timer = setInterval(() => Math.random() < 0.02 && stall(), 100);
    return () => clearInterval(timer);
  },
};

/** Applies the lag that `OSB_GUARD_TEST_LAG` names, if any. */
export function lagIfAsked(): () => void {
  const name = process.env.OSB_GUARD_TEST_LAG;
  if (!name) return () => {};
  if (!Object.hasOwn(LAGS, name)) throw new Error(`OSB_GUARD_TEST_LAG is one of ${Object.keys(LAGS).join(', ')}.`);
  return LAGS[name]();
}

function delay(owner: object, method: string, ms: number): () => void {
  const prompt = owner[method];
  owner[method] = async function (...args: unknown[]) {
    await setTimeout(ms);
    return prompt.apply(this, args);
  };
  return () => {
    owner[method] = prompt;
  };
}
