import { describe, expect, it } from 'vitest';
import { resolve } from '../../../functions/lifecycle/index.ts';
import {
  DIFFERENT,
  eventually,
  LONG_BACKOFF,
  MANUAL,
  NO_FETCHES,
  PAST_ANSWER_MS,
  PAST_DEADLINES_MS,
  runOut,
  type SceneOptions,
  statuses,
  useSubjects,
  useSubjectsWithClock,
} from '../../harness/index.ts';
import { polls, reviewed } from '../proof/support.ts';

// service-catalog deletes an id after a 5xx or a polled `failed`, and repeats the PUT of a database in use once it is restored.

const EXISTS = { status: 500, body: { description: 'database already exists' } };
const LATER = { status: 429, headers: { 'retry-after': expect.any(String) } };
const SERVICE_CATALOG = { platform: { kind: 'service-catalog' } };

describe('the PUT of a database that is known to be ready', () => {
  const newSubject = useSubjectsWithClock();

  async function imported(options: SceneOptions) {
    const subject = await newSubject('instance', { demo: NO_FETCHES, ...options });
    await subject.import();
    return subject;
  }

  describe.for<[string, SceneOptions]>([
    ['service-catalog', SERVICE_CATALOG],
    ['a platform of no kind', { marks: {} }],
    ['a Cloud Foundry with no mark', { platform: { kind: 'cloud-foundry' }, marks: {} }],
  ])('from %s', ([, sender]) => {
    it.for(['guard', 'observe'])('gets 429 and the cause for a 500, and no DELETE follows: mode %s', async (mode) => {
      const subject = await imported({ ...sender, broker: { mode } });
      subject.broker.always('provision', EXISTS);

      const description = expect.stringContaining(EXISTS.body.description);
      expect(await subject.put()).toMatchObject({ ...LATER, json: { description } });
      await subject.settlesAs('ready');
      expect([subject.sent, subject.copies]).toEqual(['PUT', 1]);
    });

    it('gets 429 through an outage beyond retryFor, and never polls as failed', async () => {
      const subject = await imported({ ...sender, policy: LONG_BACKOFF });
      await subject.broker.close();

      expect(await subject.put()).toMatchObject(LATER);
      await subject.skip(PAST_DEADLINES_MS);
      expect(await subject.put()).toMatchObject(LATER);
      await subject.broker.open();
      expect([(await subject.poll()).json.state, subject.sent]).toEqual(['succeeded', '']);
    });

    it('gets 429 rather than 202 while its call is in flight', async () => {
      const subject = await imported(sender);
      const gate = subject.broker.always('provision', EXISTS).gate('provision', EXISTS);

      expect(await subject.answerAtDeadline(subject.put(), gate)).toMatchObject(LATER);
      gate.release();
      await subject.settlesAs('ready');
      expect(await subject.put()).toMatchObject(LATER);
      expect([subject.calls('delete'), subject.copies]).toEqual([[], 1]);
    });
  });

  describe('that the broker answers with 202', () => {
    async function outlastsRequest(options: SceneOptions) {
      const subject = await imported(options);
      subject.broker.next('provision', MANUAL);
      const pending = subject.put();
      await subject.awaits('poll');
      await subject.skip(PAST_ANSWER_MS);
      return { subject, answer: await pending };
    }

    it.for<SceneOptions>([SERVICE_CATALOG, { platform: { kind: 'service-catalog', triesAgain: true } }])(
      'gives service-catalog no job to poll, but 429 with its failure until the request is edited: %j',
      async (options) => {
        const { subject, answer } = await outlastsRequest(options);
        expect(answer).toMatchObject(LATER);
        subject.broker.finish(subject.id, 'failed', EXISTS.body.description);
        await subject.settlesAs('ready');

        const description = expect.stringContaining(EXISTS.body.description);
        for (const skipMs of [0, PAST_DEADLINES_MS]) {
          await subject.skip(skipMs);
          expect([await subject.put(), subject.sent]).toMatchObject([{ ...LATER, json: { description } }, 'PUT']);
        }
        expect(await reviewed(subject)).toBe('mayBeTwo');

        subject.broker.next('provision', { status: 200 });
        expect([(await subject.put(DIFFERENT)).status, subject.sent]).toEqual([200, 'PUT PUT']);
      },
    );

    it("gives service-catalog's repeat the job's success", async () => {
      const { subject } = await outlastsRequest(SERVICE_CATALOG);
      const repeat = subject.put();
      subject.broker.finish(subject.id);

      expect([(await repeat).status, subject.sent]).toEqual([200, 'PUT']);
    });

    it("starts no second job for service-catalog's repeat if the broker has lost the first", async () => {
      const { subject } = await outlastsRequest({ ...SERVICE_CATALOG, policy: { pollFor: '7d' } });
      subject.broker.always('pollInstance', { status: 404, body: {} });
      await eventually(async () => (await subject.record())?.work?.missingSince !== undefined);
      await subject.skip(PAST_DEADLINES_MS);
      await subject.settlesAs('ready');

      expect([(await subject.put()).status, subject.sent, await reviewed(subject)]).toEqual([429, 'PUT', 'mayBeTwo']);
    });

    it("sends service-catalog's next repeat once an operator has resolved the job's failure", async () => {
      const { subject } = await outlastsRequest(SERVICE_CATALOG);
      subject.broker.finish(subject.id, 'failed');
      await subject.settlesAs('ready');
      await subject.operate(resolve);
      subject.broker.next('provision', { status: 200 });

      expect([(await subject.put()).status, subject.sent]).toEqual([200, 'PUT PUT']);
    });

    it('gives Korifi the 202, since that deletes nothing by itself', async () => {
      const subject = await imported({ platform: { kind: 'korifi' } });
      subject.broker.next('provision', MANUAL);

      expect((await subject.put()).status).toBe(202);
    });
  });

  it.for(['an outage', 'an outage, while observed', 'a slow 200'])(
    'is up for review if service-catalog gives up after its 429 for %s',
    async (cause) => {
      const subject = await imported({
        ...SERVICE_CATALOG,
        broker: { mode: cause.endsWith('observed') ? 'observe' : 'guard' },
      });
      if (cause.startsWith('an outage')) {
        await subject.broker.close();
        expect(await subject.put()).toMatchObject(LATER);
        await subject.broker.open();
      } else {
        const gate = subject.broker.gate('provision', { status: 200 });
        expect(await subject.answerAtDeadline(subject.put(), gate)).toMatchObject(LATER);
        gate.release();
      }
      await subject.settlesAs('ready');
      await subject.skip(PAST_DEADLINES_MS);
      expect(await reviewed(subject)).toBe('createUnheard');

      subject.broker.always('provision', { status: 200 });
      expect([(await subject.put()).status, await reviewed(subject)]).toEqual([200, undefined]);
    },
  );

  it("is not up for review after Korifi's 429, since that keeps its object", async () => {
    const subject = await imported({ platform: { kind: 'korifi' } });
    subject.broker.next('provision', { status: 429 });
    expect(await subject.put()).toMatchObject(LATER);
    await subject.skip(PAST_DEADLINES_MS);

    expect(await reviewed(subject)).toBeUndefined();
  });

  it("gets the broker's 429, and then its 409", async () => {
    const subject = await imported(SERVICE_CATALOG);
    subject.broker.next('provision', { status: 429 }, { status: 409 });

    expect(statuses([await subject.put(), await subject.put()])).toEqual([429, 409]);
    await subject.settlesAs('ready');
    expect([subject.sent, subject.copies]).toEqual(['PUT PUT', 1]);
  });

  it.for(['imported', 'not yet imported'])('gets 429 while an observed broker is away: %s', async (known) => {
    const subject = await newSubject('instance', { ...SERVICE_CATALOG, broker: { mode: 'observe' } });
    if (known === 'imported') await subject.import();
    await subject.broker.close();

    expect(await subject.put()).toMatchObject(LATER);
  });

  it('is answered from the record if the guard made it', async () => {
    const subject = await newSubject('instance', { ...SERVICE_CATALOG, demo: NO_FETCHES });
    const { json } = await subject.create();
    subject.broker.always('provision', EXISTS);
    await subject.skip(PAST_DEADLINES_MS);

    expect([await subject.put(), subject.sent]).toMatchObject([{ status: 200, json }, 'PUT']);
  });
});

describe("service-catalog's PUT of a database that only a look-up has shown, whose job fails", () => {
  const newSubject = useSubjects();

  it.for([
    [0, 0],
    [1, 0],
    [1, 1],
    [0, 1],
  ])('is sent once more after resolve, with %i failed DELETE before that and %i after', async ([before, after]) => {
    const subject = await newSubject('instance', SERVICE_CATALOG);
    subject.broker.seed(subject.id);
    subject.broker.always('pollInstance', polls('failed')).always('provision', { status: 202, body: {} });
    subject.broker.always('deprovision', { status: 500 });
    const repeatAfter = async (deletes: number) => {
      if (deletes) expect((await subject.delete()).status).toBe(502);
      await runOut(subject);
      return [(await subject.put()).status, (await subject.put()).status, subject.calls('create').length];
    };

    expect(await subject.put()).toMatchObject(LATER);
    expect(await repeatAfter(before)).toEqual([429, 429, 1]);
    await subject.operate(resolve);
    expect(await repeatAfter(after)).toEqual([429, 429, 2]);
    expect(subject.calls('delete')).toHaveLength(before + after);
  });
});

describe("service-catalog's PUT of a database that was imported after an earlier PUT", () => {
  const newSubject = useSubjectsWithClock();
  const JOB = { status: 202, body: { operation: 'job-7' } };

  async function withJob() {
    const subject = await newSubject('instance', { ...SERVICE_CATALOG, demo: NO_FETCHES });
    subject.broker.always('pollInstance', polls('in progress')).next('provision', JOB);
    expect((await subject.put()).status).toBe(202);
    return subject;
  }

  it('gets no 502 for a job that it never heard of', async () => {
    const subject = await newSubject('instance', { ...SERVICE_CATALOG, demo: NO_FETCHES });
    const gate = subject.broker.always('pollInstance', polls('failed')).gate('provision', JOB);
    expect(await subject.answerAtDeadline(subject.put(), gate)).toMatchObject(LATER);
    gate.release();
    await subject.awaits('awaitDelete');
    await subject.import();

    expect(await subject.put()).toMatchObject(LATER);
  });

  it('is a new attempt, and gets no second 202 for a job that has failed', async () => {
    const subject = await withJob();
    subject.broker.heal().always('pollInstance', polls('failed'));
    await subject.awaits('awaitDelete');
    await subject.import();
    subject.broker.next('provision', { status: 200 });

    expect([(await subject.put()).status, subject.sent]).toEqual([200, 'PUT PUT']);
  });

  it('gets no second 202 for a job that is running', async () => {
    const subject = await withJob();
    await subject.import();
    subject.answerWithin(1);

    expect([await subject.put(), subject.sent]).toMatchObject([LATER, 'PUT']);
  });
});
