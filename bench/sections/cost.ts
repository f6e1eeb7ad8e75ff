import { census } from '../../functions/sweeper/gauges.ts';
import { sweep } from '../../functions/sweeper/sweep.ts';
import { PRICES, QUOTAS, SECONDS, STACK } from '../aws.ts';
import { type Lifecycle, lifecycle } from '../counted/lifecycle.ts';
import type { Usage } from '../counted/meter.ts';
import { startRig } from '../counted/rig.ts';
import { type Findings, figure, type Table } from '../report.ts';

const HOURS = 730;
const SWEEPS = HOURS * 60;
const CENSUSES = SWEEPS / 5;
const GB = 2 ** 30;

const FLEETS = [1, 30, 200];

interface Idle {
  brokers: number;
  sweep: Usage;
  census: Usage;
  idleSeries: number;
}

interface Counted extends Idle {
  busySeries: number;
  kinds: Record<string, Lifecycle>;
}

/** The bill and the quotas, from counted calls. */
export async function cost(): Promise<Findings> {
  const fleets: Counted[] = [];
  for (const brokers of FLEETS) fleets.push(await count(brokers));
  const [one, thirty] = fleets as [Counted, Counted];
  const idleCost = bill(thirty, 0).Total ?? 0;
  return {
    tables: [usageTable(one), billTable(fleets), quotaTable(one)],
    targets: [
      {
        what: '30 idle brokers: a month',
        target: 'at most $25',
        measured: `$${figure(idleCost, 2)}`,
        met: idleCost <= 25,
      },
    ],
  };
}

async function count(brokers: number): Promise<Counted> {
  const rig = await startRig();
  try {
    const { config, facts } = rig.services;
    const [model] = config.brokers;
    while (model && config.brokers.length < brokers)
      config.brokers.push({
        ...model,
        name: `idle-${config.brokers.length}`,
        url: `https://${config.brokers.length}.example.com`,
      });
    await facts.current();
    const idle: Idle = {
      brokers,
      sweep: await rig.measure(() => sweep(rig.services)),
      census: await rig.measure(() => census(rig.services)),
      idleSeries: rig.series.size,
    };
    await rig.platform.catalog();
    const kinds: Counted['kinds'] =
      brokers > 1 ? {} : { sync: await lifecycle(rig), async: await lifecycle(rig, { provision: 5, deprovision: 2 }) };
    return { ...idle, kinds, busySeries: rig.series.size - idle.idleSeries };
  } finally {
    await rig.close();
  }
}

function usageTable({ kinds }: Counted): Table {
  const columns: Record<string, keyof Lifecycle> = {
    Requests: 'requests',
    Executions: 'executions',
    Transitions: 'transitions',
    Tasks: 'tasks',
    'Read units': 'readUnits',
    'Write units': 'writeUnits',
    'Bytes logged': 'logBytes',
    'Bytes stored': 'storedBytes',
  };
  const rows = Object.entries(kinds).map(([kind, each]) => [
    kind,
    ...Object.values(columns).map((name) => figure(each[name])),
  ]);
  return { title: 'One lifecycle', head: ['Kind', ...Object.keys(columns)], rows };
}

function bill(counted: Counted, times: number, each?: Lifecycle): Record<string, number> {
  const work = (name: keyof Lifecycle): number => times * (each?.[name] ?? 0);
  const all = (name: keyof Usage): number =>
    work(name) + SWEEPS * counted.sweep[name] + CENSUSES * counted.census[name];
  const invocations = SWEEPS + CENSUSES + work('requests') + work('tasks');
  const gbSeconds = (SWEEPS + CENSUSES) * SECONDS.sweep * STACK.sweeperGb + work('lambdaSeconds') * STACK.functionGb;
  // A metric is billed for the hours in which it gets data.
  const series = counted.idleSeries + counted.busySeries * Math.min(1, times / HOURS);
  const lines = {
    'Step Functions': work('transitions') * PRICES.transition,
    DynamoDB:
      all('readUnits') * PRICES.readUnit +
      all('writeUnits') * PRICES.writeUnit +
      (work('storedBytes') / GB) * PRICES.storedGbMonth,
    Lambda: invocations * PRICES.invocation + gbSeconds * PRICES.gbSecond,
    Logs: (all('logBytes') / GB) * PRICES.loggedGb,
    Metrics: series * PRICES.metricMonth,
    'Alarms and dashboard': STACK.alarms * PRICES.alarmMonth + STACK.dashboards * PRICES.dashboardMonth,
    Secrets: (STACK.secrets + counted.brokers) * PRICES.secretMonth,
  };
  return { ...lines, Total: Object.values(lines).reduce((sum, line) => sum + line) };
}

function billTable(fleets: Counted[]): Table {
  const [counted] = fleets as [Counted];
  const idle = bill(counted, 0);
  const months = Object.fromEntries(fleets.map((fleet) => [`${fleet.brokers} idle`, bill(fleet, 0)]));
  for (const times of [1000, 100_000]) {
    for (const [kind, each] of Object.entries(counted.kinds))
      months[`${figure(times)} ${kind}`] = bill(counted, times, each);
  }
  const rows = Object.keys(idle).map((line) => [
    line,
    ...Object.values(months).map((month) => `$${figure(month[line] ?? 0, 2)}`),
  ]);
  return {
    title: 'A month: idle by number of brokers, and one broker by number of lifecycles',
    head: ['Service', ...Object.keys(months)],
    rows,
  };
}

function quotaTable({ kinds }: Counted): Table {
  const quotas: [name: string, limit: number, usage: keyof Lifecycle][] = [
    ['state transitions a second', QUOTAS.transitionsPerSecond, 'transitions'],
    ['executions started a second', QUOTAS.startsPerSecond, 'executions'],
    ['concurrent Lambda invocations', QUOTAS.concurrentInvocations, 'lambdaSeconds'],
    ['writes a second to the `open` index, if on one partition', QUOTAS.partitionWritesPerSecond, 'openIndexWrites'],
    ['write units a second for the table', QUOTAS.tableWriteUnitsPerSecond, 'writeUnits'],
  ];
  const rows = quotas
    .map(([name, limit, usage]) => ({ name, limit, rates: Object.values(kinds).map((each) => limit / each[usage]) }))
    .sort((a, b) => Math.min(...a.rates) - Math.min(...b.rates))
    .map(({ name, limit, rates }) => [`${figure(limit)} ${name}`, ...rates.map((rate) => figure(rate, 1))]);
  return { title: 'Lifecycles a second at which a quota is met', head: ['Quota', ...Object.keys(kinds)], rows };
}
