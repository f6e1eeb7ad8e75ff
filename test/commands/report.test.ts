import { describe, expect, it } from 'vitest';
import { parseSince } from '../../cli/operator/since.ts';
import { DIFFERENT, FAILS_LATER, HALF_MADE, REFUSES } from '../harness/index.ts';
import { useOperatorScenes } from './support/operator.ts';

const scene = useOperatorScenes();
const OBSERVE = { broker: { mode: 'observe' } };

describe('report', () => {
  it('names what the guard would have stopped and deleted', async () => {
    const { name, broker, platform, json, cli } = await scene(OBSERVE);
    const startedAt = Date.now();
    for (const options of [{}, {}, {}, DIFFERENT]) await platform.provision('twice', options);
    for (const _ of [1, 2]) await platform.update('twice', { headers: { 'x-broker-api-request-identity': 'same' } });
    await platform.update('twice', { headers: { 'x-broker-api-request-identity': 'another' } });
    broker.next('provision', HALF_MADE, HALF_MADE, REFUSES, FAILS_LATER).next('bind', HALF_MADE);
    await platform.provision('left', { body: { context: { instance_name: 'orders\u001b[2J' } } });
    await platform.provision('mitigated');
    for (const _ of [1, 2]) await platform.deprovision('mitigated');
    await platform.provision('refused');
    await platform.pollUntilDone(await platform.provision('later'));
    await platform.bind({ instanceId: 'twice', bindingId: 'key' });
    broker.next('provision', HALF_MADE);
    for (const _ of [1, 2]) await platform.provision('retried');
    await platform.update('retried');

    const [{ observed, ...rest }] = await json('report', '--broker', name);
    expect(rest).toEqual({ broker: name, mode: 'observe' });
    expect(observed).toMatchObject({ duplicates: 4, failedCreatesLeft: 4 });
    expect(observed.resources).toMatchObject({
      duplicates: [
        { instanceId: 'twice', kind: 'create', count: 2 },
        { instanceId: 'mitigated', kind: 'delete', count: 1 },
        { instanceId: 'twice', kind: 'update', count: 1 },
      ],
      failedCreatesLeft: [
        { instanceId: 'left', platform: name, cause: 'Broker answered 500.' },
        { instanceId: 'later', cause: 'Broker reported that the operation failed.' },
        { instanceId: 'twice', bindingId: 'key' },
        { instanceId: 'retried', cause: 'Broker answered 500. A repeat succeeded, so there may be two.' },
      ],
    });
    expect(Date.parse(observed.from)).toBeGreaterThanOrEqual(startedAt);
    expect(Date.parse(observed.until)).toBeLessThanOrEqual(Date.now());

    const { stdout } = await cli('report', '--broker', name);
    const [headings = '', row = ''] = stdout.split('\n');
    expect(row.slice(headings.indexOf('FAILED CREATES LEFT'))).toMatch(/^4 +\d{4}-.* to \d{4}-/);
    expect(stdout).toMatch(/left +scene-\d+ +orders.* Broker answered 500\./);
    expect(stdout).not.toContain('\u001b');
    expect((await json('list', '--review', '--broker', name)).map(({ state }) => state)).toEqual([
      'failed',
      'failed',
      'ready',
      'failed',
    ]);
    expect((await cli('show', 'left', '--broker', name)).stdout).toContain('Create observed: Broker answered 500.');

    const since = new Date().toISOString();
    await cli('resolve', 'later', '--broker', name, '--reason', 'removed', '--yes');
    await platform.provision('twice', DIFFERENT);
    expect((await json('report', '--broker', name))[0].observed).toMatchObject({ duplicates: 5, failedCreatesLeft: 3 });
    const [recent] = await json('report', '--broker', name, '--since', since);
    expect(recent.observed).toMatchObject({ from: since, duplicates: 1, failedCreatesLeft: 0 });
  });

  it('says so where nothing was observed', async () => {
    const { name, platform, json, cli } = await scene();
    for (const _ of [1, 2]) await platform.provision('guarded');

    const observed = { duplicates: 0, failedCreatesLeft: 0, resources: { duplicates: [], failedCreatesLeft: [] } };
    expect(await json('report')).toContainEqual({ broker: name, mode: 'guard', observed });
    expect((await cli('report', '--broker', name)).stdout).toContain('no requests');
  });
});

describe('--since', () => {
  it.for([
    ['2024-02-29', '2024-02-29T00:00Z'],
    [' 2024-02-29 09:30 ', '2024-02-29T09:30Z'],
    ['2024-02-29T09:30:00+02:00', '2024-02-29T07:30Z'],
  ])('reads %s', ([text = '', time = '']) => {
    expect(parseSince(text)).toBe(Date.parse(time));
  });

  it('reads a duration', () => {
    expect((Date.now() - parseSince('2 days')) / 86_400_000).toBeCloseTo(2);
  });

  it.for(['', '7', '01/02/2024', '2023-02-29', '2024-13-01', '9999-01-01'])('refuses "%s"', (text) => {
    expect(() => parseSince(text)).toThrow(/It is (a duration|in the future)/);
  });
});
