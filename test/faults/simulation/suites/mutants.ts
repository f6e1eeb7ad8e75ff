import { beforeAll, describe, expect, test } from 'vitest';
import { inWorld, MUTANTS, withCuts, withSource } from '../mutants.ts';
import * as shipped from '../product.ts';
import { ORIGIN_RULES } from '../rules/origin.ts';
import { OUTCOME_RULES } from '../rules/outcomes.ts';
import { runScenario, scenario } from '../scenario.ts';
import { Simulation } from '../simulation.ts';
import { loadMachines } from '../world/executions.ts';

const HARSH = {
  faults: { death: 0.02, stall: 0.04, taskTwice: 0.1, stopped: 0.02 },
  mishaps: ['hangs', 'gatewayTimeout', 'slow', 'errorAfter'],
  mishapRate: 0.4,
  duplicateRate: 0.5,
  timerLagMs: 900,
  outages: [],
};

test.each([
  ['version condition', 'Once'],
  ['sending mark', 'Once'],
  ['settle wait', 'Once'],
  ['fence', 'Once'],
  ['sweeper', 'An end'],
])('without the %s, a seed breaks %s that keeps it otherwise', { timeout: 600_000 }, async (safeguard, promise) => {
  const product = await MUTANTS[safeguard]();
  for (let seed = 1; seed <= 200; seed++) {
    const { violations } = await new Simulation(seed, { product, settings: HARSH }).run();
    if (violations[0]?.promise !== promise) continue;
    expect((await new Simulation(seed, { settings: HARSH }).run()).violations).toEqual([]);
    return;
  }
  expect.fail('The checker did not notice.');
});

describe('a scenario keeps the promises, and breaks one without the rule', () => {
  const rules = [...ORIGIN_RULES, ...OUTCOME_RULES];
  let without: Awaited<ReturnType<typeof withCuts>>;
  beforeAll(async () => {
    without = await withCuts(rules.map(({ cut }) => cut));
  });

  test.each(rules.map((rule) => [rule.name, rule] as const))('%s', async (_, { cut, breaks, stage, play }) => {
    await scenario(stage, play);
    const { report } = await runScenario({ ...stage, product: without(cut) }, play);
    expect(report.violations[0]?.promise).toBe(breaks);
  });
});

test('a mutation whose pattern is not in the source is an error', async () => {
  await expect(withSource('worker/current-step.ts', /no such text/, '')).rejects.toThrow('does not match');
  await expect(withCuts([['worker/current-step.ts', 'no such text', '']])).rejects.toThrow('exactly once');
});

describe('the checker notices a guard that', () => {
  const calling = (call) =>
    inWorld((world) => ({
      brokerClient: { call: (broker, sent) => call(sent, (other) => world.brokerClient.call(broker, other), world) },
    }));
  const claimsDeletes = calling((sent, send) =>
    sent.method === 'DELETE' ? { kind: 'answered', status: 200, body: '{}' } : send(sent),
  );
  const create = { kind: 'create', key: 'i', tag: 'made' };
  const life = async (_, platform) => {
    for (const intent of [create, { ...create, kind: 'update', tag: 'changed' }, { kind: 'delete', key: 'i' }])
      await platform.pursue(intent);
  };
  const failedCreate = async (sim, platform) => {
    sim.script.mishaps = { PUT: ['errorAfter'] };
    await platform.pursue(create);
  };
  const withoutPolls = loadMachines((asl) => asl.replaceAll(/"StringEquals": *"poll"/g, '"StringEquals": "-"'));

  test.each([
    [
      'deletes what it should update',
      'No harm',
      { product: calling((sent, send) => send(sent.method === 'PATCH' ? { ...sent, method: 'DELETE' } : sent)) },
      life,
    ],
    ['reports a delete that it never sent', 'Truth', { product: claimsDeletes }, life],
    ['skips a clean-up', 'No leak', { product: claimsDeletes, policy: { onDoubt: 'clean-and-fail' } }, failedCreate],
    [
      'logs parameters',
      'Secrecy',
      {
        product: calling((sent, send, { telemetry }) => {
          telemetry.log('brokerCall', { detail: String(sent.body && Buffer.from(sent.body)) });
          return send(sent);
        }),
      },
      life,
    ],
    [
      'answers in plain text',
      'One dialect',
      { product: { ...shipped, createApp: () => ({ fetch: () => new Response('Busy', { status: 422 }) }) } },
      life,
    ],
    ['has a machine without a route', 'An end', { machines: withoutPolls, traits: { async: 'required' } }, life],
  ])('%s', async (_, promise, stage, play) => {
    expect((await runScenario(stage, play)).report.violations[0]?.promise).toBe(promise);
  });
});
