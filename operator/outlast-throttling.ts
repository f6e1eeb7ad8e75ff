import { assemble, type Services } from '../functions/shared/services.ts';
import { errorName } from '../functions/support/text.ts';

const THROTTLED = ['ProvisionedThroughputExceededException', 'ThrottlingException', 'RequestLimitExceeded'];
const WAITS_MS = [1000, 2000, 4000, 8000, 16_000, 32_000, 60_000];

/** For work on tens of thousands of records. The SDK gives up within seconds, and a table takes longer to grow. */
export function outlastThrottling(services: Services): Services {
  const { table, clock } = services;
  async function patiently<Result>(call: () => Promise<Result>): Promise<Result> {
    for (const waitMs of WAITS_MS) {
      try {
        return await call();
      } catch (error) {
        if (!THROTTLED.includes(errorName(error))) throw error;
        await clock.sleep(waitMs * (1 + clock.random()));
      }
    }
    return call();
  }
  const patient: Services['table'] = {
    ...table,
    get: (...args) => patiently(() => table.get(...args)),
    put: (...args) => patiently(() => table.put(...args)),
    query: (...args) => patiently(() => table.query(...args)),
    scan: (...args) => patiently(() => table.scan(...args)),
  };
  return assemble({ ...services, table: patient }, services.caches);
}
