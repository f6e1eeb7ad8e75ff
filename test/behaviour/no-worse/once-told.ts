import { describe, expect, it } from 'vitest';
import { demoCatalog, HALF_MADE, KINDS, MANUAL, PLAN_ID, SYNC, useSubjects } from '../../harness/index.ts';

const TOO_MANY = { status: 429 };
/** The second attempt is due only after `ANSWER_WITHIN_MS`, whatever the jitter. */
const SLOW_BACKOFF = { backoff: { min: '4s', max: '4s' } };
const ANSWER_WITHIN_MS = 1000;

describe.concurrent('once a platform has been told 504', () => {
  const newSubject = useSubjects();

  it.for(KINDS)('its delete gets no new attempt, until it asks again: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: SLOW_BACKOFF });
    await subject.create();
    subject.broker.next(subject.endpoints.delete, TOO_MANY);
    subject.answerWithin(ANSWER_WITHIN_MS);

    expect((await subject.delete(SYNC)).status).toBe(504);
    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);

    subject.broker.heal();
    subject.answerWithin(25_000);
    expect([(await subject.delete(SYNC)).status, subject.copies]).toEqual([200, 0]);
  });

  it.for(KINDS)('a DELETE in flight ends, and counts: %s', async (kind) => {
    const subject = await newSubject(kind);
    await subject.create();
    const gate = subject.broker.gate(subject.endpoints.delete);
    subject.answerWithin(3 * ANSWER_WITHIN_MS);

    expect((await subject.delete(SYNC)).status).toBe(504);
    gate.release();
    await subject.settlesAs('deleted');
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE', 0]);
  });

  it.for(KINDS)('a job that the broker accepted is followed: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { bridgeAsync: true } });
    await subject.create();
    subject.broker.always(subject.endpoints.delete, MANUAL);
    subject.answerWithin(3 * ANSWER_WITHIN_MS);

    expect((await subject.delete(SYNC)).status).toBe(504);
    subject.broker.finish(subject.id);
    await subject.settlesAs('deleted');
  });

  it.for(KINDS)('what its failed create left is still cleaned up: %s', async (kind) => {
    const subject = await newSubject(kind);
    const gate = subject.broker.gate(subject.endpoints.create, HALF_MADE);
    subject.answerWithin(3 * ANSWER_WITHIN_MS);

    expect((await subject.put(SYNC)).status).toBe(504);
    gate.release();
    await subject.settlesAs('failed');
    expect([subject.calls('create').length, subject.copies]).toEqual([1, 0]);
  });
});

describe.concurrent("a plan's maximum_polling_duration", () => {
  const newSubject = useSubjects();
  const plans = [{ id: PLAN_ID, name: PLAN_ID, description: 'Quick', maximum_polling_duration: 2 }];
  const demo = { catalog: demoCatalog({ plans }) };

  it.for(KINDS)("ends a delete that is retried after the guard's own 202: %s", async (kind) => {
    const subject = await newSubject(kind, { demo });
    await subject.create();
    const until = Date.now() + 8000;
    subject.broker.always(subject.endpoints.delete, () => (Date.now() < until ? TOO_MANY : undefined));

    expect((await subject.outcomeOf(subject.delete())).state).toBe('failed');
    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);
  });

  it('ends such a delete if the catalog was only ever fetched with query parameters', async () => {
    const regional = { query: { region: 'eu' } };
    const subject = await newSubject('instance', { demo });
    await subject.put(regional);
    await subject.settlesAs('ready');
    const until = Date.now() + 8000;
    subject.broker.always('deprovision', () => (Date.now() < until ? TOO_MANY : undefined));

    expect((await subject.outcomeOf(subject.delete(regional))).state).toBe('failed');
    expect(subject.copies).toBe(1);
  });

  it.for(KINDS)("ends a create that is retried after the guard's own 202: %s", async (kind) => {
    const subject = await newSubject(kind, { demo });
    const until = Date.now() + 8000;
    subject.broker.always(subject.endpoints.create, () => (Date.now() < until ? TOO_MANY : undefined));

    expect((await subject.outcomeOf(subject.put())).state).toBe('failed');
    await subject.settlesAs('failed');
    expect(subject.copies).toBe(0);
  });

  it('does not count the time before the first 202', async () => {
    const subject = await newSubject('instance', { demo });
    subject.broker.next('provision', { delayMs: 2500, async: { durationMs: 0 } });

    expect((await subject.outcomeOf(subject.put())).state).toBe('succeeded');
  });
});
