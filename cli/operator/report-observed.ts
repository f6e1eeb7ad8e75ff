import { locationName } from '../../functions/osb/location.ts';
import type { ObservedReport } from '../../operator/report-observed.ts';
import { type Cell, table } from '../layout.ts';
import { counted, iso, minuteOf } from '../words.ts';

/** Korifi repeats the PUT of every service key, so there may be thousands. What would be deleted is always shown whole. */
const SHOWN_DUPLICATES = 20;

export function observedJson({ period, duplicateCount, duplicates, failedCreatesLeft }: ObservedReport): object {
  return {
    from: iso(period?.from),
    until: iso(period?.until),
    duplicates: duplicateCount,
    failedCreatesLeft: failedCreatesLeft.length,
    resources: {
      duplicates: duplicates.map(({ broker, lastAt, ...rest }) => ({ ...rest, lastAt: iso(lastAt) })),
      failedCreatesLeft: failedCreatesLeft.map(({ record, at, cause }) => {
        const { instanceId, bindingId, owner: platform, location } = record;
        return { instanceId, bindingId, platform, ...location, at: iso(at), cause };
      }),
    },
  };
}

export function observedDetails({ period, duplicateCount, duplicates, failedCreatesLeft }: ObservedReport): string[] {
  const section = (title: string, headings: string[], rows: Cell[][]): string[] =>
    rows.length === 0 ? [] : [`  ${title}:`, ...table(headings, rows).map((line) => `    ${line}`)];
  const more = duplicates.length - SHOWN_DUPLICATES;
  return [
    ...(period ? [`  Observed from ${minuteOf(period.from)} to ${minuteOf(period.until)}.`] : []),
    ...section(
      `The guard would have deleted what ${counted(failedCreatesLeft.length, 'failed create')} may have left`,
      ['INSTANCE', 'BINDING', 'PLATFORM', 'NAME', 'SENT', 'CAUSE'],
      failedCreatesLeft.map(({ record, at, cause }) => {
        const { instanceId, bindingId, owner, location = {} } = record;
        return [instanceId, bindingId, owner, locationName(location), minuteOf(at), cause];
      }),
    ),
    ...section(
      `The guard would have kept ${counted(duplicateCount, 'duplicate')} from the broker`,
      ['INSTANCE', 'BINDING', 'REQUEST', 'REPEATS', 'LAST'],
      duplicates
        .slice(0, SHOWN_DUPLICATES)
        .map(({ instanceId, bindingId, kind, count, lastAt }) => [
          instanceId,
          bindingId,
          kind,
          String(count),
          minuteOf(lastAt),
        ]),
    ),
    ...(more > 0 ? [`    and ${counted(more, 'more row')}, which --json gives`] : []),
  ];
}
