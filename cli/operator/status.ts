import { OPEN_STATES, STATES, stateOf } from '../../functions/lifecycle/index.ts';
import { nameOf } from '../../functions/shared/command-line.ts';
import { type BrokerStatus, type Obstacle, statusOf } from '../../operator/status.ts';
import { type Cell, columns, table } from '../layout.ts';
import { json, print } from '../output.ts';
import { renameWords } from '../rename-words.ts';
import { oneLine, styled } from '../terminal.ts';
import { counted, iso, relative } from '../words.ts';
import { type CommonOptions, withGuard } from './connection.ts';
import { pauseView, pauseWords } from './pause-view.ts';
import { summaryOf } from './summary.ts';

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
  { broker, configured, pause, oldest, obstacles, review, queue, places = {}, renames = [] }: BrokerStatus,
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
    [
      'Places taken',
      Object.entries(places)
        .map(([cap, { taken, limit }]) => `${taken} of ${limit} ${cap}`)
        .join(', ') || undefined,
    ],
    ['Queue', queueWords(queue, now)],
    ['Up for review', review > 0 ? { text: `${review}, which list --review shows`, style: 'red' } : 'none'],
    ['Safe to point platforms back', safe],
    ...renames.map((rename): Cell[] => ['Name', { text: renameWords(rename), style: 'red' }]),
  ];
  return ['', styled('bold', oneLine(broker)) + (configured ? '' : ' (not in the config)'), ...columns(rows, '  ')];
}

function queueWords({ waiting, since }: BrokerStatus['queue'], now: number): string {
  if (since === undefined) return 'empty';
  const parts = Object.entries(waiting).map(
    ([what, count]) => `${count} ${what === 'resume' ? 'since a pause' : `for ${what}`}`,
  );
  return `${parts.join(', ')}; the first joined ${relative(since, now)}`;
}

function toJson({
  broker,
  configured,
  pause,
  counts,
  obstacles,
  oldest,
  review,
  queue,
  places,
  renames = [],
}: BrokerStatus): object {
  return {
    broker,
    configured,
    paused: pause !== undefined,
    pause: pause && pauseView(pause),
    mayBeRenamedFrom: renames.length > 0 ? renames.map(({ from }) => from) : undefined,
    counts,
    review,
    places,
    queue: {
      length: Object.values(queue.waiting).reduce((sum, count) => sum + count, 0),
      waitingFor: queue.waiting,
      since: iso(queue.since),
    },
    oldest: oldest && { ...summaryOf(oldest.record), since: iso(oldest.since) },
    safeToPointBack: Object.values(obstacles).every((count) => count === 0),
    obstacles,
  };
}
