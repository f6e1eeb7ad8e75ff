import { setTimeout } from 'node:timers/promises';
import { STATES, type State } from '../../functions/lifecycle/index.ts';
import type { Services } from '../../functions/shared/services.ts';
import { inStates, openRecords } from '../../operator/records.ts';
import { table } from '../layout.ts';
import { json, print } from '../output.ts';
import { stopSignal } from '../signals.ts';
import { styled } from '../terminal.ts';
import { counted, relative } from '../words.ts';
import { type CommonOptions, named, withGuard } from './connection.ts';
import { locationName, type Summary, stateCell, summaryOf } from './summary.ts';

export interface ListOptions extends CommonOptions {
  state?: State[];
  review?: boolean;
  platform?: string;
  organization?: string;
  space?: string;
  namespace?: string;
  name?: string;
  watch?: boolean;
  interval: number;
}

const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export function list(options: ListOptions): Promise<void> {
  return withGuard(options, async ({ services }) => {
    const summaries = await read(services, options);
    // A platform that has left the config may still own records, so its name is a typo only if it owns none.
    if (options.platform !== undefined && summaries.length === 0)
      named('platform', options.platform, services.config.platforms);
    if (options.watch) return Promise.race([stopSignal(), watch(services, options, summaries)]);
    if (options.json) print([json(summaries)]);
    else if (summaries.length > 0) print(tableOf(summaries));
    else console.error('Nothing matches.');
  });
}

async function read(services: Services, options: ListOptions): Promise<Summary[]> {
  const summaries: Summary[] = [];
  const records = options.review
    ? await openRecords(services, options.broker)
    : inStates(services, options.state ?? STATES, options.broker);
  for await (const record of records) {
    const summary = summaryOf(record);
    if (matches(summary, options)) summaries.push(summary);
  }
  const key = ({ broker, instanceId, bindingId = '' }: Summary): string => `${broker}\0${instanceId}\0${bindingId}`;
  return summaries.sort((a, b) => (key(a) < key(b) ? -1 : 1));
}

function matches(summary: Summary, options: ListOptions): boolean {
  const is = (wanted: string | undefined, ...values: (string | undefined)[]): boolean =>
    wanted === undefined || values.some((value) => value?.toLowerCase() === wanted.toLowerCase());
  return (
    (!options.review || summary.review !== undefined) &&
    (options.state?.includes(summary.state) ?? true) &&
    summary.platform === (options.platform ?? summary.platform) &&
    is(options.organization, summary.organization, summary.organizationName) &&
    is(options.space, summary.space, summary.spaceName) &&
    is(options.namespace, summary.namespace) &&
    is(options.name, summary.name)
  );
}

/** A terminal is redrawn each time. Anything else gets the list only when it has changed. */
async function watch(services: Services, options: ListOptions, first: Summary[]): Promise<never> {
  let printed: string | undefined;
  for (let summaries = first; ; summaries = await read(services, options)) {
    const lines = summaries.length > 0 ? tableOf(summaries) : ['Nothing matches.'];
    const current = json(summaries.map((summary) => ({ ...summary, next: summary.next?.step })));
    if (process.stdout.isTTY && !options.json) redraw(lines, options.interval);
    else if (current !== printed) print(options.json ? [json(summaries, 0)] : [...lines, '']);
    printed = current;
    await setTimeout(options.interval * 1000);
  }
}

function redraw(lines: string[], interval: number): void {
  const room = Math.max((process.stdout.rows || 24) - 4, 2);
  const cut = lines.length > room ? [`and ${counted(lines.length - room, 'more row')}`] : [];
  const heading = `${new Date().toISOString().slice(11, 19)} UTC, every ${interval} s. Ctrl-C stops it.`;
  print([CLEAR_SCREEN + styled('dim', heading), '', ...lines.slice(0, room), ...cut]);
}

function tableOf(summaries: Summary[]): string[] {
  const now = Date.now();
  const rows = summaries.map((summary) => {
    const { broker, instanceId, bindingId, state, platform, since, cause, review } = summary;
    return [
      broker,
      instanceId,
      bindingId,
      stateCell(state),
      since && relative(since, now),
      platform,
      locationName(summary),
      review?.description ?? cause,
    ];
  });
  return table(['BROKER', 'INSTANCE', 'BINDING', 'STATE', 'SINCE', 'PLATFORM', 'NAME', 'CAUSE'], rows);
}
