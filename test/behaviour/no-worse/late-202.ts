import { describe, expect, it } from 'vitest';
import {
  DIFFERENT,
  eventually,
  type Fault,
  HALF_MADE,
  KINDS,
  LONG_BACKOFF,
  SYNC,
  statuses,
  useSubjects,
} from '../../harness/index.ts';

const TOO_MANY = { status: 429 };
const error = (description: string) => ({ status: 500, body: { description } });
const failure = (text: string) => ({ status: 502, json: { description: expect.stringContaining(text) } });

describe.concurrent('a 202 comes late', () => {
  const newSubject = useSubjects();

  it('so an update that meets one 500 gets 502, and its repeat succeeds', async () => {
    const subject = await newSubject('instance');
    await subject.create();
    subject.broker.next('update', error('try later'));

    expect(await subject.patch(DIFFERENT)).toMatchObject(failure('try later'));
    expect((await subject.patch(DIFFERENT)).status).toBe(200);
    expect(subject.broker.held(subject.id)).toMatchObject([DIFFERENT.body]);
  });

  it.for(KINDS.flatMap((kind) => [true, false].map((takes202) => [kind, takes202] as const)))(
    'so a create that is refused with 500 gets the reason at the third attempt: %s, accepts_incomplete=%s',
    async ([kind, acceptsIncomplete]) => {
      const subject = await newSubject(kind);
      subject.broker.always(subject.endpoints.create, { ...error('size is needed'), apply: true });

      expect(await subject.put({ acceptsIncomplete })).toMatchObject(failure('size is needed'));
      await subject.settlesAs('failed');
      expect([subject.calls('create').length, subject.copies]).toEqual([3, 0]);
    },
  );

  it.for(KINDS)('so a create that succeeds at the third attempt gets 201: %s', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.times(2, subject.endpoints.create, HALF_MADE);

    expect((await subject.put()).status).toBe(201);
    expect(subject.copies).toBe(1);
  });

  it.for(KINDS)('so a create that fails at once for another cause gets 502 too: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { onDoubt: 'clean-and-fail' } });
    subject.broker.next(subject.endpoints.create, { status: 500 });

    expect(await subject.put()).toMatchObject(failure('500'));
  });

  it.for(KINDS)('so the repeat of a failed create gets 502 again, and is not sent: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { replayWindow: '10m' } });
    subject.broker.times(3, subject.endpoints.create, error('size is needed'));
    expect((await subject.put()).status).toBe(502);
    await subject.settlesAs('failed');

    expect(await subject.put()).toMatchObject(failure('size is needed'));
    expect(subject.calls('create')).toHaveLength(3);
  });

  it.for(KINDS)('so a platform that repeats after 5xx outlasts an error that passes: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { replayWindow: '200ms' } });
    subject.broker.times(4, subject.endpoints.create, HALF_MADE);
    const seen = new Set<number>();

    await eventually(async () => seen.add((await subject.put()).status).has(201) || seen.has(202));

    expect([[...seen], subject.copies]).toEqual([[502, 201], 1]);
  });

  it.for(KINDS)('so a platform that deletes after 5xx may repeat the create at once: %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { replayWindow: '10m' } });
    subject.broker.times(3, subject.endpoints.create, HALF_MADE);

    expect(statuses([await subject.put(), await subject.delete(SYNC)])).toEqual([502, 200]);
    await subject.settlesAs('deleted');
    expect([(await subject.put()).status, subject.copies]).toEqual([201, 1]);
  });

  it.for(KINDS)('so corrected parameters make a new create once the failed one is cleaned up: %s', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.always(subject.endpoints.create, ({ json }) => (json.parameters ? undefined : HALF_MADE));
    const first = await subject.put();

    const corrected = await eventually(async () => {
      const answer = await subject.put(DIFFERENT);
      return answer.status !== 422 && answer;
    });

    expect([first, corrected]).toMatchObject([{ status: 502 }, { status: 201 }]);
    expect(subject.broker.held(subject.id)).toMatchObject([DIFFERENT.body]);
  });

  it.for(KINDS)(
    'so a delete that is refused with 500 gets the reason, and its repeat is sent anew: %s',
    async (kind) => {
      const subject = await newSubject(kind);
      await subject.create();
      subject.broker.times(3, subject.endpoints.delete, error('still in use'));

      expect(await subject.delete()).toMatchObject(failure('still in use'));
      await subject.settlesAs('ready');
      expect([(await subject.delete()).status, subject.copies]).toEqual([200, 0]);
    },
  );

  it('so a bucket that is too full to delete can be bound and emptied', async () => {
    const subject = await newSubject('instance');
    await subject.create();
    subject.broker.always('deprovision', error('bucket not empty'));

    expect(statuses([await subject.delete(), await subject.newBinding().put()])).toEqual([502, 201]);
    expect(subject.copies).toBe(1);
  });

  it.for<[string, Fault]>([
    ['a 429', TOO_MANY],
    ['a 500 without a description', { status: 500 }],
    ["a gateway's page", { status: 503, text: '<html>No backend</html>' }],
    ['a lost connection', { drop: true }],
  ])('but at once after %s', async ([, fault]) => {
    const subject = await newSubject('instance', { policy: LONG_BACKOFF, platform: { answerWithin: '10m' } });
    subject.broker.next('provision', fault);

    expect((await subject.put()).status).toBe(202);
  });

  it('but no later than answerWithin', async () => {
    const subject = await newSubject('instance', { policy: LONG_BACKOFF, platform: { answerWithin: '500ms' } });
    subject.broker.next('provision', HALF_MADE);

    const answer = await subject.put();

    expect([answer.status, (await subject.poll(answer)).json.state]).toEqual([202, 'in progress']);
  });

  describe('errorAttempts', () => {
    it.for([1, 5])('can be set to %i', async (errorAttempts) => {
      const subject = await newSubject('instance', { policy: { errorAttempts } });
      subject.broker.always('provision', HALF_MADE);

      expect((await subject.put()).status).toBe(502);
      await subject.settlesAs('failed');
      expect(subject.calls('create')).toHaveLength(errorAttempts);
    });

    it('counts only errors in a row', async () => {
      const subject = await newSubject('instance');
      subject.broker.next('provision', HALF_MADE, HALF_MADE, TOO_MANY, HALF_MADE, HALF_MADE);

      expect((await subject.put(SYNC)).status).toBe(201);
    });

    it.for(KINDS)('also ends an operation that has had its 202: %s', async (kind) => {
      const subject = await newSubject(kind);
      subject.broker.next(subject.endpoints.create, TOO_MANY);
      const gate = subject.broker.gate(subject.endpoints.create, HALF_MADE);
      subject.broker.times(2, subject.endpoints.create, HALF_MADE);
      const answer = await subject.put();
      gate.release();

      expect(await subject.outcomeOf(answer)).toEqual({
        state: 'failed',
        description: expect.stringContaining('disk full'),
      });
    });
  });
});
