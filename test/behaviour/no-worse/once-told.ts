import { describe, expect, it } from 'vitest';
import {
  demoCatalog,
  HALF_MADE,
  KINDS,
  LONG_BACKOFF,
  MANUAL,
  MINUTE_MS,
  PAST_ANSWER_MS,
  PLAN_ID,
  type Subject,
  SYNC,
  settingsOf,
  useSubjectsWithClock,
} from '../../harness/index.ts';

const TOO_MANY = { status: 429 };

describe('once a platform has been told that its request failed', () => {
  const newSubject = useSubjectsWithClock();

  it.for(KINDS)('its delete gets no new attempt, until it asks again: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: LONG_BACKOFF });
    await subject.create();
    subject.broker.next(subject.endpoints.delete, TOO_MANY);

    expect((await subject.delete(SYNC)).status).toBe(504);
    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);
    expect([(await subject.delete(SYNC)).status, subject.copies]).toEqual([200, 0]);
  });

  it.for(KINDS)('a DELETE in flight ends, and counts: %s', async (kind) => {
    const subject = await newSubject(kind);
    await subject.create();
    const gate = subject.broker.gate(subject.endpoints.delete);

    expect((await subject.answerAtDeadline(subject.delete(SYNC), gate)).status).toBe(504);
    gate.release();
    await subject.settlesAs('deleted');
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE', 0]);
  });

  it.for(KINDS)('a job that the broker accepted is followed: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { bridgeAsync: true } });
    await subject.create();
    subject.broker.always(subject.endpoints.delete, MANUAL);
    const answer = subject.delete(SYNC);
    await subject.awaits('poll');
    await subject.skip(PAST_ANSWER_MS);

    expect((await answer).status).toBe(504);
    subject.broker.finish(subject.id);
    await subject.settlesAs('deleted');
  });

  it('bridgeAsync starts no job', async () => {
    const subject = await newSubject('instance', { policy: { bridgeAsync: true } });
    await subject.create();
    const gate = subject.broker.gate('deprovision', MANUAL);

    expect((await subject.answerAtDeadline(subject.delete(SYNC), gate)).status).toBe(504);
    gate.release();
    await subject.settlesAs('ready');
    expect(subject.sent).toBe('PUT DELETE');
  });

  it.for(KINDS)('what its failed create left is still cleaned up: %s', async (kind) => {
    const subject = await newSubject(kind);
    const gate = subject.broker.gate(subject.endpoints.create, HALF_MADE);

    expect((await subject.answerAtDeadline(subject.put(SYNC), gate)).status).toBe(504);
    gate.release();
    await subject.settlesAs('failed');
    expect([subject.calls('create').length, subject.copies]).toEqual([1, 0]);
  });
});

describe('the maximum_polling_duration of a plan', () => {
  const newSubject = useSubjectsWithClock();
  const plans = [{ id: PLAN_ID, name: PLAN_ID, description: 'Quick', maximum_polling_duration: 300 }];
  const options = { demo: { catalog: demoCatalog({ plans }) }, policy: { ...LONG_BACKOFF, retryFor: '1h' } };

  /** The broker turns one call away. The retry, which would succeed, is due after the platform has stopped polling. */
  async function outcomeAtLimit(subject: Subject, pending) {
    const answer = await pending;
    expect(answer.status).toBe(202);
    await subject.skip(11 * MINUTE_MS);
    return (await subject.outcomeOf(answer)).state;
  }

  it.for(KINDS)("ends a delete that is retried after the guard's own 202: %s", async (kind) => {
    const subject = await newSubject(kind, options);
    await subject.create();
    subject.broker.next(subject.endpoints.delete, TOO_MANY);

    expect(await outcomeAtLimit(subject, subject.delete())).toBe('failed');
    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);
  });

  it('ends such a delete if the catalog was only ever fetched with query parameters', async () => {
    const regional = { query: { region: 'eu' } };
    const subject = await newSubject('instance', options);
    await subject.put(regional);
    subject.broker.next('deprovision', TOO_MANY);

    expect([await outcomeAtLimit(subject, subject.delete(regional)), subject.copies]).toEqual(['failed', 1]);
  });

  it('ends such a delete if the catalog was only ever fetched while observing', async () => {
    const subject = await newSubject('instance', { ...options, broker: { mode: 'observe' } });
    await subject.platform.catalog();
    await subject.import();
    settingsOf(subject.scene).broker.mode = 'guard';
    subject.broker.next('deprovision', TOO_MANY);

    expect([await outcomeAtLimit(subject, subject.delete()), subject.copies]).toEqual(['failed', 1]);
  });

  it.for(KINDS)("ends a create that is retried after the guard's own 202: %s", async (kind) => {
    const subject = await newSubject(kind, options);
    subject.broker.next(subject.endpoints.create, TOO_MANY);

    expect(await outcomeAtLimit(subject, subject.put())).toBe('failed');
    await subject.settlesAs('failed');
    expect(subject.copies).toBe(0);
  });

  it("ends an unbind of unbind-first's that the platform has joined", async () => {
    const policy = { ...options.policy, bindingsOnDeprovision: 'unbind-first' };
    const binding = await newSubject('binding', { ...options, policy });
    await binding.create();
    binding.broker.next('unbind', TOO_MANY);
    const deprovision = binding.instance.delete();
    await binding.called('delete');
    await binding.awaits('send');

    expect([await outcomeAtLimit(binding, binding.delete()), binding.copies]).toEqual(['failed', 1]);
    await deprovision;
  });

  it('does not count the time before the first 202', async () => {
    const subject = await newSubject('instance', { ...options, platform: { answerWithin: '10m' } });
    const gate = subject.broker.gate('provision', MANUAL);
    const pending = subject.put();
    await gate.reached;
    await subject.skip(6 * MINUTE_MS);
    gate.release();
    await subject.called('poll', 2);

    expect(await subject.state()).toBe('creating');
    subject.broker.finish(subject.id);
    expect((await subject.outcomeOf(pending)).state).toBe('succeeded');
  });
});
