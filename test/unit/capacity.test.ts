import { expect, it } from 'vitest';
import { CapacityTable } from '../../functions/capacity/capacity-table.ts';
import { NO_PLACES } from '../../functions/capacity/leases.ts';
import { offer } from '../../functions/capacity/queue.ts';
import { systemClock } from '../../functions/support/clock.ts';
import { MemoryTable } from '../faults/simulation/world/table.ts';

const CALL = ['operations', 'ownCalls'];
const ticket = (key: string, lane = 'operation', caps = CALL, since = 1) => ({
  key,
  lane,
  caps,
  since,
  version: 1,
  stepId: 1,
  expiresAt: 0,
});
const keysOf = (tickets) => tickets.map(({ key }) => key).join(' ');
const offered = (tickets, capacity, paused = false) =>
  keysOf(offer(NO_PLACES, tickets, { capacity, paused, now: 0 }).offered);

it('serves operations in order before clean-up, which gets every fourth place', () => {
  const tickets = [...['x', 'y'].map((key) => ticket(key, 'cleanUp')), ...[...'abcdefg'].map((key) => ticket(key))];
  expect(offered(tickets, { ownCalls: 9, ownJobs: 1 })).toBe('a b c x d e f y g');
});

it('lets a call that can start no job pass one that waits for a job to end', () => {
  const tickets = [
    ticket('a', 'operation', [...CALL, 'ownJobs']),
    ticket('b', 'operation', [...CALL, 'ownJobs']),
    ticket('c'),
  ];
  expect(offered(tickets, { ownCalls: 4, ownJobs: 1 })).toBe('a c');
});

it('serves only inquiries during a pause', () => {
  expect(offered([ticket('a'), ticket('b', 'inquiry', ['ownCalls'])], { ownCalls: 4, ownJobs: 1 }, true)).toBe('b');
});

it.each([
  [{ cleanUp: 1, operation: 1 }, 'cleanUp0 operation0'],
  [{ cleanUp: 5, inquiry: 1, operation: 5 }, 'cleanUp0 cleanUp1 inquiry0 operation0 operation1'],
  [{ cleanUp: 1, operation: 12 }, 'cleanUp0 operation0 operation1'],
])('finds the front of each lane of %j', async (lanes, front) => {
  const table = new CapacityTable(new MemoryTable({ now: Date.now, indexLagMs: 0, pageItems: 100 }), systemClock);
  for (const [lane, count] of Object.entries(lanes))
    for (let since = 0; since < count; since++)
      await table.putTicket('broker', ticket(lane + since, lane, CALL, since));

  expect(keysOf(await table.front('broker', 2))).toBe(front);
});
