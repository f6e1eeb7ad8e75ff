import { assemble, type Services } from '../../shared/services.ts';
import type { ItemTable } from '../../store/item-table.ts';
import type { PlatformRequest } from './request.ts';

/** An answer that is due at `answerWithin` may still need a write. */
const LAST_WRITE_MS = 1500;
/** The most impatient platform waits 10 s, so a shorter `answerWithin` is no reason to give up on a slow table. */
const MIN_WAIT_MS = 8000;
/** An operation that is stored late still gets its execution, rather than wait for the sweeper. */
const MIN_START_MS = 500;

/**
 * The services for one request, which stop waiting for AWS when its answer is due. The SDK's timeouts alone add up to
 * more than a platform waits. A call that is given up on is aborted: Lambda freezes after the answer, and the SDK's retry
 * would go out whenever the process next ran, perhaps to begin a delete that its platform had been told had failed.
 */
export function inTime(services: Services, { receivedAt, platform }: PlatformRequest): Services {
  const dueAt = receivedAt + Math.max(platform.answerWithinMs, MIN_WAIT_MS);
  return until(services, dueAt + LAST_WRITE_MS, dueAt);
}

/** The services with a table that is given up on at `cutOffAt`. */
export function until(services: Services, cutOffAt: number, dueAt = cutOffAt): Services {
  const { table, executions, clock } = services;
  const limit = clock.limit?.bind(clock);
  if (!limit) return services;

  const onTable = <T>(call: (table: ItemTable) => Promise<T>): Promise<T> =>
    limit(cutOffAt, (signal) => call(table.until?.(signal) ?? table));
  const limited: ItemTable = {
    get: (keys) => onTable((table) => table.get(keys)),
    put: (item, condition) => onTable((table) => table.put(item, condition)),
    delete: (key) => onTable((table) => table.delete(key)),
    query: (pk, skPrefix, page) => onTable((table) => table.query(pk, skPrefix, page)),
    queryIndex: (query) => onTable((table) => table.queryIndex(query)),
    scan: (cursor) => onTable((table) => table.scan(cursor)),
    identity: () => onTable((table) => table.identity()),
  };
  return assemble(
    {
      ...services,
      table: limited,
      executions: {
        start: (execution, run) =>
          limit(Math.max(dueAt, clock.now() + MIN_START_MS), (signal) => executions.start(execution, run, signal)),
        wake: (token) => limit(cutOffAt, () => executions.wake(token)),
        isRunning: (execution) => limit(cutOffAt, () => executions.isRunning(execution)),
      },
    },
    services.caches,
  );
}
