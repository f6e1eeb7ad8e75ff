import { randomInt, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Usage } from '../counted/meter.ts';
import { type Findings, figure, type Options } from '../report.ts';
import { flood, latencies } from '../timed/load.ts';
import { type Calls, type Launch, type Process, withServers } from '../timed/processes.ts';
import { MODEL_ID, poll, provision, send } from '../timed/requests.ts';

/** So that an operation polls without pause, until the broker tells it to wait an hour. */
const POLICY = { poll: { min: '1ms', max: '1ms' } };
/** Enough to fill the history that the local runtime keeps of an execution. */
const MANY_POLLS = 20;
const WARM_UP = 30;
/** What still counts as unchanged. */
const NOISE = 1.15;

interface Deployment {
  records: number;
  open: number;
  guard: Process;
  kibPerOpen: number;
  sweep: Usage;
}

/** Two deployments side by side, one ten times the other. */
export function scale({ quick }: Options): Promise<Findings> {
  return withServers(undefined, async (launch) => {
    const share = quick ? 0.1 : 1;
    const small = await deploy(launch, 10_000 * share, 200 * share, MANY_POLLS);
    const large = await deploy(launch, 100_000 * share, 2000 * share, 1);
    const both = [small, large];

    const polls = both.map(
      ({ guard, records }) =>
        () =>
          send(guard.url, poll(`${MODEL_ID}-${randomInt(records)}`)),
    );
    const firsts = both.map(
      ({ guard }) =>
        () =>
          send(guard.url, provision(randomUUID())),
    );
    for (const request of polls) await flood(request, 2000 * share);
    for (const request of firsts) await flood(request, 300 * share);
    const pollMs = (await latencies(polls, 2000 * share)).map(({ p50 }) => p50);
    const firstMs = (await latencies(firsts, 300 * share)).map(({ p50 }) => p50);

    const growth = [pollMs, firstMs].map(([before = 0, after = 0]) => after / before);
    const sweeps = both.map(({ sweep }) => `${sweep.reads} queries, ${sweep.itemsRead} items`);
    const rows = both.map(({ records, open }, index) => [
      figure(records),
      figure(open),
      figure(pollMs[index] ?? 0, 2),
      figure(firstMs[index] ?? 0, 2),
      sweeps[index] ?? '',
    ]);
    return {
      tables: [
        {
          title: 'Ten times the size',
          head: ['Records', 'Open operations', 'Poll p50 ms', 'First request p50 ms', 'Idle sweep'],
          rows,
        },
      ],
      targets: [
        {
          what: 'ten times the size: p50 of a poll, and of a first request',
          target: `unchanged (at most ${NOISE} ×)`,
          measured: growth.map((ratio) => `${figure(ratio, 2)} ×`).join(', '),
          met: growth.every((ratio) => ratio <= NOISE),
        },
        {
          what: 'ten times the size: idle sweep',
          target: 'unchanged',
          measured: sweeps.join('; then '),
          met: sweeps[0] === sweeps[1],
        },
        {
          what: 'local memory for each open operation',
          target: 'at most 50 KiB',
          measured: `${figure(large.kibPerOpen)} KiB after one poll, ${figure(small.kibPerOpen)} KiB after ${MANY_POLLS}`,
          met: both.every(({ kibPerOpen }) => kibPerOpen <= 50),
        },
      ],
    };
  });
}

async function deploy(launch: Launch, records: number, open: number, polls: number): Promise<Deployment> {
  const [table, broker] = await Promise.all([launch('table'), launch('broker')]);
  const guard = await launch('guard', { table: table.url, broker: broker.url, policy: POLICY });
  await send(guard.url, provision(MODEL_ID));
  // It files the model's history, which each copy would otherwise bring along.
  await guard.ask('sweepOnce');

  /** Gives the guard's memory once these operations have all come to their long wait. */
  async function begin(count: number, pollsEach: number): Promise<number> {
    const expected = (await broker.ask<Calls>('calls')).reads + count * pollsEach;
    await flood(() => send(guard.url, provision(`open-${pollsEach}-${randomUUID()}`)), count);
    const giveUpAt = Date.now() + 600_000;
    while ((await broker.ask<Calls>('calls')).reads < expected) {
      if (Date.now() > giveUpAt) throw new Error('The open operations have stopped polling.');
      await setTimeout(200);
    }
    await setTimeout(1000);
    return guard.ask('liveBytes');
  }

  const before = await begin(WARM_UP, MANY_POLLS);
  const kibPerOpen = ((await begin(open, polls)) - before) / open / 1024;
  await table.ask('fill', records);
  return { records, open: WARM_UP + open, guard, kibPerOpen, sweep: await guard.ask('sweepOnce') };
}
