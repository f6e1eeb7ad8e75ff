import { setTimeout } from 'node:timers/promises';

const RETRY_EVERY_MS = 20;

/** Runs `check` until it neither throws nor returns `false`, and gives its result. At the end it throws its last error. */
export async function eventually<Result>(check: () => Result | Promise<Result>, withinMs = 20_000): Promise<Result> {
  const giveUpAt = Date.now() + withinMs;
  for (;;) {
    try {
      const result = await check();
      if (result === false) throw new Error(`Still false after ${withinMs} ms: ${check}`);
      return result;
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
    }
    await setTimeout(RETRY_EVERY_MS);
  }
}
