import { describe, expect, it } from 'vitest';
import {
  demoCatalog,
  HALF_MADE,
  LONG_BACKOFF,
  settingsOf,
  startGuard,
  statuses,
  useSubjects,
} from '../../harness/index.ts';

const TOO_MANY = { status: 429 };
const HOUR_MS = 3_600_000;

describe.concurrent("a platform's kind", () => {
  const newSubject = useSubjects();

  it.for([
    ['service-manager', undefined, 8000],
    ['service-manager', '12s', 12_000],
    ['cloud-foundry', undefined, 50_000],
  ] as const)('%s with answerWithin %s is answered within %i ms', async ([kind, answerWithin, ms]) => {
    const { scene } = await newSubject('instance', { platform: { kind, answerWithin } });

    expect(settingsOf(scene).platform.answerWithinMs).toBe(ms);
  });

  it.for([
    ['service-catalog', 'succeeded'],
    ['korifi', 'succeeded'],
    ['cloud-foundry', 'failed'],
    ['service-manager', 'failed'],
    ['eden', 'failed'],
  ])('%s polls as %s when five errors follow its 202', async ([kind, state]) => {
    const subject = await newSubject('instance', { platform: { kind } });
    subject.broker.next('provision', TOO_MANY);
    const gate = subject.broker.gate('provision', HALF_MADE);
    subject.broker.times(4, 'provision', HALF_MADE);
    const answer = await subject.put();
    gate.release();

    expect((await subject.outcomeOf(answer)).state).toBe(state);
  });

  it.for(['service-catalog', 'korifi'])('%s gets 502 for three errors before any 202', async (kind) => {
    const subject = await newSubject('instance', { platform: { kind } });
    subject.broker.times(3, 'provision', HALF_MADE);

    expect((await subject.put()).status).toBe(502);
  });

  it.for([
    ['service-catalog', undefined, 7 * 24],
    ['korifi', undefined, 7 * 24],
    ['korifi', '2d', 2 * 24],
    ['cloud-foundry', undefined, 1],
  ] as const)('%s with retryFor %s is retried for %i hours', async ([kind, retryFor, hours], { onTestFinished }) => {
    const config = { platforms: { one: { kind, answerWithin: '25s' } }, policy: { ...LONG_BACKOFF, retryFor } };
    const { broker, platform } = await startGuard(config, {}, onTestFinished);
    broker.next('provision', TOO_MANY);
    const before = Date.now();

    const { description } = (await platform.poll(await platform.provision())).json;

    // The minute may have turned in between.
    const deadlines = [before, Date.now()].map((now) => new Date(now + hours * HOUR_MS).toISOString());
    const told = deadlines.map((at) => `${hours > 12 ? `${at.slice(0, 10)} ` : ''}${at.slice(11, 16)} UTC`);
    expect(description).toMatch(new RegExp(`giving up at (${told.join('|')})`));
  });
});

describe.concurrent('a bind that meets one 500 under an imported instance whose bindings cannot be fetched', () => {
  const newSubject = useSubjects();

  async function leaked(kind: string) {
    const demo = { catalog: demoCatalog({ bindings_retrievable: false }) };
    const instance = await newSubject('instance', { demo, platform: { kind }, policy: { replayWindow: '1ms' } });
    await instance.import();
    const binding = instance.newBinding();
    binding.broker.next('bind', HALF_MADE);
    expect((await binding.put()).status).toBe(502);
    await binding.settlesAs('leaked');
    return binding;
  }

  it("reaches the broker with Korifi's next PUT, and is up for review since there may be two", async () => {
    const binding = await leaked('korifi');

    expect(statuses([await binding.put(), await binding.put()])).toEqual([201, 200]);
    expect(await binding.record()).toMatchObject({ standing: 'ready', review: { reason: 'mayBeTwo' } });
    expect(binding.sent).toBe('PUT PUT');
  });

  it('is listed as leaked again if that PUT is refused', async () => {
    const binding = await leaked('korifi');
    binding.broker.next('bind', { status: 400 });

    expect((await binding.put()).status).toBe(400);
    await binding.settlesAs('leaked');
    expect(binding.sent).toBe('PUT PUT');
  });

  it('is not sent again for a platform that deletes first', async () => {
    const binding = await leaked('cloud-foundry');

    expect([(await binding.put()).status, binding.sent]).toEqual([502, 'PUT']);
  });
});
