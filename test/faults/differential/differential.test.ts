import { describe, expect, test } from 'vitest';
import { CLOUD_FOUNDRY, EDEN, SERVICE_CATALOG } from '../../behaviour/platforms/profiles.ts';
import { compare } from './compare.ts';
import { calling, WITHOUT_LATE_202 } from './mutants.ts';
import { describeComparison, describeLosses } from './report.ts';
import { storyOf } from './story.ts';

const STORIES = 300;

// The interpreter makes an error for each JSONPath, and deep stacks make that slow.
Error.stackTraceLimit = 2;

const PLAIN_BROKER = {
  async: 'never',
  jobMs: 5000,
  retrievable: false,
  repeatedCreate: 'doubles',
  deleteOfRunning: 'stops',
  finishedDelete: 410,
  refusesWith: 400,
  leavesRemains: false,
  wordy: false,
  regional: false,
};

const story = (profile, plot, faults = []) => ({
  seed: 2,
  profile,
  plot,
  habits: PLAIN_BROKER,
  faults,
  reactsInMs: 20_000,
  keys: false,
  older: false,
});
const fault = (kind, scope, forMs) => ({ kind, scope, forMs, takesMs: 0 });

async function kindsOfLoss(told, product) {
  return [...new Set((await compare(told, { product })).losses.map(({ kind }) => kind))];
}

test(`the guard does no worse in ${STORIES} stories, and better in many`, { timeout: 300_000 }, async () => {
  const comparisons = [];
  for (let seed = 1; seed <= STORIES; seed++) comparisons.push(await compare(storyOf(seed)));
  const withVerdict = (wanted) => comparisons.filter(({ verdict }) => verdict === wanted);

  expect(describeLosses(withVerdict('worse')), 'Replay one with: npm run differential -- --seed N').toBe('');
  expect(withVerdict('better').length).toBeGreaterThan(STORIES / 10);
});

test('a seed gives the same two traces each time', async () => {
  const replay = async () => describeComparison(await compare(storyOf(20), { trace: true }));

  const first = await replay();

  expect(first).toMatch(/Direct\n.* platform .*Through the guard\n.* worker /s);
  expect(await replay()).toBe(first);
});

test('an outage that the guard rides out counts as better, and a good day as the same', async () => {
  const outage = [fault('down', 'all', 20_000)];

  expect((await compare(story(CLOUD_FOUNDRY, 'provision', outage))).verdict).toBe('better');
  expect((await compare(story(CLOUD_FOUNDRY, 'provision'))).verdict).toBe('same');
});

test('without the late 202, a seed does worse that does not otherwise', { timeout: 300_000 }, async () => {
  for (let seed = 1; seed <= STORIES; seed++) {
    const told = storyOf(seed);
    if (told.profile !== SERVICE_CATALOG) continue;
    if ((await compare(told, { product: WITHOUT_LATE_202 })).verdict !== 'worse') continue;
    if ((await compare(told)).verdict !== 'worse') return;
  }
  expect.fail('The check did not notice.');
});

describe('the check notices a guard that', () => {
  const answered = (status, body = '{}') => ({ kind: 'answered', status, body });

  test.each([
    [
      'drops an update',
      ['goal'],
      story(CLOUD_FOUNDRY, 'update'),
      (call, send) => (call.method === 'PATCH' ? answered(200) : send(call)),
    ],
    [
      'provisions twice',
      ['doubled'],
      story(EDEN, 'provision'),
      async (call, send) => {
        if (call.method === 'PUT') await send(call);
        return send(call);
      },
    ],
    [
      'only says that it deleted',
      ['goal', 'leaked'],
      story(EDEN, 'deprovision'),
      (call, send) => (call.method === 'DELETE' ? answered(200) : send(call)),
    ],
    [
      'deletes what it should update',
      ['goal', 'lost'],
      story(CLOUD_FOUNDRY, 'update'),
      (call, send) => send(call.method === 'PATCH' ? { ...call, method: 'DELETE' } : call),
    ],
    [
      "keeps the broker's reason to itself",
      ['reason', 'goal'],
      story(EDEN, 'provision with bad parameters'),
      async (call, send) => {
        const exchange = await send(call);
        return exchange.status === 400 ? answered(400) : exchange;
      },
    ],
    [
      'waits out a refusal',
      ['wait', 'goal'],
      story(CLOUD_FOUNDRY, 'provision with bad parameters'),
      async (call, send) => {
        const exchange = await send(call);
        return exchange.status === 400 ? { ...exchange, status: 429 } : exchange;
      },
    ],
  ])('%s', async (_, kinds, told, intercept) => {
    expect(
      await kindsOfLoss(
        told,
        calling(async (call, send) => intercept(call, send)),
      ),
    ).toEqual(kinds);
    expect(await kindsOfLoss(told)).toEqual([]);
  });
});
