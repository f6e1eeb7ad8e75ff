import { type BrokerReport, reportOn } from '../../operator/report.ts';
import { type Cell, table } from '../layout.ts';
import { json, print } from '../output.ts';
import { type CommonOptions, withGuard } from './connection.ts';
import { minuteOf, observedDetails, observedJson } from './report-observed.ts';

const COLUMNS: [heading: string, cell: (report: BrokerReport) => Cell][] = [
  ['BROKER', ({ broker }) => broker],
  ['MODE', ({ mode }) => mode],
  ['DUPLICATES', ({ observed }) => count(observed.duplicateCount)],
  ['FAILED CREATES LEFT', ({ observed }) => count(observed.failedCreatesLeft.length)],
  [
    'OBSERVED (UTC)',
    ({ observed: { period } }) =>
      period ? `${minuteOf(period.from)} to ${minuteOf(period.until)}` : { text: 'no requests', style: 'dim' },
  ],
];

export function report(options: CommonOptions & { since?: number }): Promise<void> {
  return withGuard(options, async ({ services }) => {
    const reports = await reportOn(services, options);
    if (options.json) return print([json(reports.map((each) => ({ ...each, observed: observedJson(each.observed) })))]);
    const headings = COLUMNS.map(([heading]) => heading);
    const rows = reports.map((each) => COLUMNS.map(([, cell]) => cell(each)));
    print([...table(headings, rows), ...reports.flatMap(({ broker, observed }) => observedDetails(broker, observed))]);
  });
}

function count(amount: number): Cell {
  return amount > 0 ? amount.toLocaleString('en-US') : { text: '0', style: 'dim' };
}
