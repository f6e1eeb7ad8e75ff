import { OPEN_STATES, STATES, stateOf } from '../../functions/lifecycle/index.ts';
import { type BrokerStatus, type Obstacle, statusOf } from '../../operator/status.ts';
import { type Cell, columns, table } from '../layout.ts';
import { json, print } from '../output.ts';
import { renameWords } from '../rename-words.ts';
import { oneLine, styled } from '../terminal.ts';
import { counted, iso, relative } from '../words.ts';
import { type CommonOptions, withGuard } from './connection.ts';
import { pauseView, pauseWords } from './pause-view.ts';
import { nameOf, summaryOf } from './summary.ts';

const OBSTACLES: Record<Obstacle, string> = {
  operations: 'unfinished operation',
  cleanUps: 'pending clean-up',
  unbinds: 'pending binding clean-up',
  unclaimed: 'unclaimed create',
  unheard: 'unheard outcome',
  leaks: 'leak',
};

export function status(options: CommonOptions & { all?: boolean }): Promise<void> {
  return withGuard(options, async ({ services }) => {
    const statuses = await statusOf(services, options);
    if (options.json) return print([json(statuses.map(toJson))]);
    const states = options.all ? STATES : OPEN_STATES;
    const rows = statuses.map(({ broker, counts }): Cell[] => [
      broker,
      ...states.map((state): Cell => (counts[state] ? String(counts[state]) : { text: '0', style: 'dim' })),
    ]);
    const headings = ['broker', ...states].map((heading) => heading.toUpperCase());
    print([...table(headings, rows), ...statuses.flatMap((each) => details(each, services.clock.now()))]);
  });
}

function details(
  { broker, configured, pause, oldest, obstacles, review, renames = [] }: BrokerStatus,
  now: number,
): string[] {
  const inTheWay = Object.entries(OBSTACLES).flatMap(([kind, words]) => {
    const count = obstacles[kind as Obstacle];
    return count > 0 ? [counted(count, words)] : [];
  });
  const safe: Cell =
    inTheWay.length > 0 ? { text: `no: ${inTheWay.join(', ')}`, style: 'red' } : { text: 'yes', style: 'green' };
  const waiting = oldest && `${nameOf(oldest.record)}, ${stateOf(oldest.record)}, begun ${relative(oldest.since, now)}`;
  const rows: Cell[][] = [
    ['Paused', pause ? { text: `yes, ${pauseWords(pause, now)}`, style: 'red' } : 'no'],
    ['Oldest unfinished', waiting ?? 'none'],
    ['Up for review', review > 0 ? { text: `${review}, which list --review shows`, style: 'red' } : 'none'],
    ['Safe to point platforms back', safe],
    ...renames.map((rename): Cell[] => ['Name', { text: renameWords(rename), style: 'red' }]),
  ];
  return ['', styled('bold', oneLine(broker)) + (configured ? '' : ' (not in the config)'), ...columns(rows, '  ')];
}

function toJson({ broker, configured, pause, counts, obstacles, oldest, review, renames = [] }: BrokerStatus): object {
  return {
    broker,
    configured,
    paused: pause !== undefined,
    pause: pause && pauseView(pause),
    mayBeRenamedFrom: renames.length > 0 ? renames.map(({ from }) => from) : undefined,
    counts,
    review,
    oldest: oldest && { ...summaryOf(oldest.record), since: iso(oldest.since) },
    safeToPointBack: Object.values(obstacles).every((count) => count === 0),
    obstacles,
  };
}
