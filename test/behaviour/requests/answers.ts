import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import {
  demoCatalog,
  eventually,
  KINDS,
  LONG_BACKOFF,
  MANUAL,
  NEAR_DEADLINE,
  NEAR_DEADLINE_MS,
  type Subject,
  SYNC,
  statuses,
  useSubjects,
} from '../../harness/index.ts';

const NOT_RETRIEVABLE = { demo: { catalog: demoCatalog({ bindings_retrievable: false }) } };

/** Lets a create succeed at the broker after its platform was told 504. */
async function succeedLate(subject: Subject, status = 201) {
  const create = subject.broker.gate(subject.endpoints.create, { apply: true, status });
  subject.answerWithin(NEAR_DEADLINE_MS);
  expect((await subject.put(SYNC)).status).toBe(504);
  subject.answerWithin(25_000);
  await create.reached;
  create.release();
  await subject.reaches('ready');
}

describe.concurrent('when the answer comes', () => {
  const newSubject = useSubjects();

  it.for(KINDS)('202 at answerWithin: a slow %s gets one call, and succeeds', async (kind) => {
    const subject = await newSubject(kind);
    const create = subject.broker.gate(subject.endpoints.create);
    subject.answerWithin(200);
    const answer = await subject.put();
    await create.reached;

    expect((await subject.poll(answer)).json.state).toBe('in progress');
    create.release();
    expect((await subject.outcomeOf(answer)).state).toBe('succeeded');
    await subject.settlesAs('ready');
    expect([subject.sent, subject.copies]).toEqual(['PUT', 1]);
  });

  it('202 at the broker’s 202, with its dashboard and metadata and an operation of the guard’s', async () => {
    const subject = await newSubject('instance');
    const extras = { dashboard_url: 'https://example.com/d', metadata: { labels: { tier: 'gold' } } };
    subject.broker.next('provision', { ...MANUAL, body: { ...extras, operation: 'theirs &' } });
    subject.broker.always('pollInstance', { status: 200, body: { state: 'in progress' } });

    const answer = await subject.put();

    expect(answer.status).toBe(202);
    expect(answer.json).toEqual({ ...extras, operation: expect.stringMatching(/^[\w-]{1,64}$/) });
    subject.broker.always('pollInstance', { status: 200, body: { state: 'succeeded' } });
  });

  it('no 202 for a bind whose credentials could not be fetched, unless the broker said 202', async () => {
    const subject = await newSubject('binding', NOT_RETRIEVABLE);
    subject.broker.next('bind', { status: 429 }, {}, { async: { durationMs: 0 } });

    expect(await subject.put()).toMatchObject({ status: 201, json: { credentials: {} } });
    const accepted = subject.newBinding();
    expect((await accepted.outcomeOf(accepted.put())).state).toBe('succeeded');
  });

  it('202 for such a bind under retrievable: true', async () => {
    const subject = await newSubject('binding', {
      ...NOT_RETRIEVABLE,
      broker: { retrievable: true },
      policy: LONG_BACKOFF,
    });
    subject.broker.next('bind', { status: 429 });

    expect((await subject.put()).status).toBe(202);
  });

  it.for(KINDS)('504 at answerWithin, after which the %s gets no more attempts', async (kind) => {
    const subject = await newSubject(kind);
    const create = subject.broker.gate(subject.endpoints.create, { status: 429 });
    subject.answerWithin(NEAR_DEADLINE_MS);

    expect((await subject.put(SYNC)).status).toBe(504);
    create.release();
    await subject.settlesAs('failed');
    expect(subject.sent).toBe('PUT');
  });

  it('504 for an update and for a delete, which get no more attempts', async () => {
    const updated = await newSubject('instance');
    const deleted = updated.newInstance();
    await Promise.all([updated.create(), deleted.create()]);
    const gates = [updated.broker.gate('update', { status: 429 }), updated.broker.gate('deprovision', { status: 429 })];
    updated.answerWithin(NEAR_DEADLINE_MS);

    expect(statuses(await Promise.all([updated.patch(SYNC), deleted.delete(SYNC)]))).toEqual([504, 504]);
    for (const gate of gates) gate.release();
    await Promise.all([updated.settlesAs('ready'), deleted.settlesAs('ready')]);
    expect([updated.sent, deleted.sent]).toEqual(['PUT PATCH', 'PUT DELETE']);
  });

  it.for([
    ['a repeat moves the deadline on', SYNC, 25_000, 200],
    ['a 202 to anyone lifts the deadline', {}, 100, 202],
  ] as const)('%s', async ([, repeat, patienceMs, status]) => {
    const subject = await newSubject('instance');
    const create = subject.broker.gate('provision', { status: 429 });
    subject.answerWithin(NEAR_DEADLINE_MS);
    const first = subject.put(SYNC);
    await create.reached;
    subject.answerWithin(patienceMs);
    const second = subject.put(repeat);

    expect((await first).status).toBe(504);
    create.release();
    expect((await second).status).toBe(status);
    await subject.settlesAs('ready');
    expect(subject.sent).toBe('PUT PUT');
  });

  describe('a create that succeeds unclaimed', () => {
    it.for(KINDS)('is cleaned up after retryFor: %s', async (kind) => {
      const subject = await newSubject(kind, { policy: { retryFor: NEAR_DEADLINE } });
      await succeedLate(subject);
      const madeAt = subject.calls('create')[0]?.endedAt ?? Number.NaN;

      await subject.settlesAs('failed');
      expect(subject.copies).toBe(0);
      expect(subject.calls('delete')[0]?.startedAt).toBeGreaterThanOrEqual(madeAt + NEAR_DEADLINE_MS);
    });

    it.for([
      ['instance', 'the same PUT', (subject: Subject) => subject.put(SYNC)],
      ['instance', 'a poll', (subject: Subject) => subject.poll()],
      ['instance', 'a fetch', (subject: Subject) => subject.fetch()],
      ['instance', 'a bind', (subject: Subject) => subject.newBinding().put()],
      ['instance', 'a PATCH', (subject: Subject) => subject.patch()],
      ['binding', 'the same PUT', (subject: Subject) => subject.put(SYNC)],
      ['binding', 'a fetch', (subject: Subject) => subject.fetch()],
    ] as const)('is kept: the %s is claimed by %s', async ([kind, , use]) => {
      const subject = await newSubject(kind);
      await succeedLate(subject);
      expect((await subject.record())?.unclaimedAt).toBeDefined();

      expect((await use(subject)).status).toBeLessThan(202);

      expect((await subject.record())?.unclaimedAt).toBeUndefined();
      await subject.settlesAs('ready');
      expect(subject.calls('delete')).toEqual([]);
    });

    it('is never cleaned up if the broker said 200', async () => {
      const subject = await newSubject('instance', { policy: { retryFor: NEAR_DEADLINE } });
      await succeedLate(subject, 200);

      await subject.settlesAs('ready');
      expect(subject.sent).toBe('PUT');
    });

    it('is either that or delivered, when it races the deadline', async () => {
      const first = await newSubject('instance');
      await first.platform.catalog();
      first.answerWithin(NEAR_DEADLINE_MS);
      const race = async (earlyMs: number) => {
        const subject = first.newInstance();
        const answered = setTimeout(NEAR_DEADLINE_MS - earlyMs);
        subject.broker.next('provision', { until: answered });
        const { status } = await subject.put(SYNC);
        await eventually(async () => expect(await subject.state()).not.toBe('creating'));
        const unclaimed = (await subject.record())?.unclaimedAt !== undefined;
        if (subject.copies > 0) expect({ status, unclaimed }).toEqual({ status, unclaimed: status === 504 });
        expect([201, 504]).toContain(status);
      };

      await Promise.all([-20, 0, 20, 50, 100, 200].map(race));
    });
  });
});
