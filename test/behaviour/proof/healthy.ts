import { describe, expect, it } from 'vitest';
import { abandon, resolve, retry } from '../../../functions/lifecycle/index.ts';
import {
  elapse,
  eventually,
  FAILS_LATER,
  type Fault,
  KINDS,
  type Kind,
  MANUAL,
  parked,
  REFUSES,
  runOut,
  type SceneOptions,
  SYNC,
  statuses,
  useSubjects,
} from '../../harness/index.ts';
import { alterRecord } from '../../harness/records.ts';
import { setMode } from '../observe/scenes.ts';
import {
  EXISTS,
  endOf,
  expectUntouched,
  finalOf,
  MINUTE_MS,
  madeTooLate,
  NO_FETCHES,
  PROTECTED,
  pause,
  polls,
  REUSES_IDS,
  resume,
  reviewed,
  SLOW,
} from './support.ts';

describe.concurrent('nothing healthy is deleted', () => {
  const newSubject = useSubjects();

  /** The broker has it, and the guard has never heard of it. */
  async function older(kind: Kind, options: SceneOptions) {
    const subject = await newSubject(kind, options);
    subject.broker.seed(subject.id);
    return subject;
  }

  it.for([
    ['instance', 'no fetches', NO_FETCHES],
    ['instance', 'a look-up that gets 500 too', undefined],
    ['binding', 'no fetches', NO_FETCHES],
  ] as const)('when Korifi repeats the PUT of an older %s and gets one 500, with %s', async ([kind, , demo]) => {
    const subject = await older(kind, { platform: { kind: 'korifi' }, demo });
    const found = { status: 200, body: { credentials: { password: 'old' } } };
    subject.broker.always('fetchInstance', { status: 500 }).next(subject.endpoints.create, EXISTS, found);

    expect(statuses([await subject.put(), await subject.put()])).toEqual([502, 200]);
    expect(await finalOf(subject)).toEqual(['PUT PUT', 1, 'ready']);
  });

  it('when the same instance is protected at its broker, and later that is lifted', async () => {
    const subject = await older('instance', { platform: { kind: 'korifi' }, demo: NO_FETCHES, policy: SLOW });
    subject.broker.next('provision', EXISTS).always('deprovision', PROTECTED);
    await subject.put();
    await parked(subject);
    subject.broker.heal();

    expect(await finalOf(subject)).toEqual(['PUT', 1, 'leaked']);
  });

  it("when an older instance's PUT is answered 201 after the 504", async () => {
    const options = { platform: REUSES_IDS, demo: NO_FETCHES };
    const subject = await madeTooLate(() => older('instance', options), { status: 201 });
    await elapse(subject, 11 * MINUTE_MS);

    expect([...(await finalOf(subject)), await reviewed(subject)]).toEqual(['PUT', 1, 'ready', 'createUnheard']);
  });

  it('when the platform makes an id directly, while the guard is away with its failed create on record', async () => {
    const subject = await newSubject('instance', { platform: REUSES_IDS, policy: SLOW });
    subject.broker.next('provision', { status: 500 }).next('deprovision', { status: 503 });
    await subject.put(SYNC);
    await parked(subject);
    subject.broker.seed(subject.id);

    expect(await finalOf(subject)).toEqual(['PUT', 1, 'leaked']);
    expect((await subject.fetch()).status).toBe(200);
  });

  it("when a look-up gets a gateway's 404, a pause begins, and the PUT then gets 500", async () => {
    const subject = await older('instance', { platform: REUSES_IDS });
    const lookUp = subject.broker.gate('fetchInstance', { status: 404, body: { message: 'no Route matched' } });
    subject.broker.always('fetchInstance', { status: 404, body: {} }).always('provision', EXISTS);
    const put = subject.put();
    await lookUp.reached;
    await pause(subject);
    lookUp.release();
    await resume(subject);

    expect((await endOf(subject, put)).state).toBe('failed');
    expect(await finalOf(subject)).toEqual(['PUT', 1, 'leaked']);
  });

  it.for([REUSES_IDS, {}])('when observed PUTs fail around a resolve, and then a guarded one: %j', async (platform) => {
    const subject = await older('instance', { platform, demo: NO_FETCHES, broker: { mode: 'observe' } });
    subject.broker.next('provision', EXISTS, { status: 429 }, EXISTS);
    await subject.put();
    await subject.operate(resolve);
    await subject.put();
    setMode(subject, 'guard');
    await subject.put();

    expect(await finalOf(subject)).toEqual(['PUT PUT PUT', 1, 'leaked']);
  });

  it.for<[string, Fault[]]>([
    ['202', [FAILS_LATER]],
    ['a 202 that is lost', [{ drop: true, apply: true }]],
  ])('when a create that names a database to take over gets %s, and fails', async ([, faults]) => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', ...faults).next('pollInstance', polls('in progress'), polls('failed'));

    const put = subject.put({ body: { parameters: { existing_database: 'orders' } } });
    expect((await endOf(subject, put)).state).toBe('failed');
    expect(await finalOf(subject)).toEqual(['PUT', 1, 'leaked']);
    expect([(await subject.delete()).status, subject.copies]).toEqual([200, 0]);
  });

  it.for([
    ['Cloud Foundry, which would send it once more', {}, ['PUT PUT', 1, 'leaked']],
    ['a platform that would give up', { triesAgain: false }, ['PUT', 1, 'leaked']],
  ] as const)('when the connection of such a create breaks: %s', async ([, platform, final]) => {
    const subject = await newSubject('instance', { platform, demo: NO_FETCHES });
    subject.broker.next('provision', { drop: true, apply: true }, REFUSES).next('pollInstance', polls('failed'));

    const put = subject.put({ body: { parameters: { existing_database: 'orders' } } });
    expect((await endOf(subject, put)).state).toBe('failed');
    expect(await finalOf(subject)).toEqual(final);
  });

  it('when the worker is lost in the call of such a create', async () => {
    const subject = await newSubject('instance', { demo: NO_FETCHES, policy: { callTimeout: '1m' } });
    subject.broker.seed(subject.id);
    const gate = subject.broker.gate('provision', { status: 201, body: {} });
    const put = subject.put({ body: { parameters: { existing_database: 'orders' } } });
    await gate.reached;
    await elapse(subject, 2 * MINUTE_MS);
    await endOf(subject, put);
    gate.release();

    expect(await finalOf(subject)).toEqual(['PUT', 1, 'leaked']);
  });

  it('when the worker is lost and a fetch shows nothing, so that such a create is sent again', async () => {
    const subject = await newSubject('instance', { policy: { callTimeout: '1m' } });
    const gate = subject.broker.gate('provision', { status: 503 });
    const put = subject.put({ body: { parameters: { existing_database: 'orders' } } });
    await gate.reached;
    await elapse(subject, 2 * MINUTE_MS);
    const { state } = await endOf(subject, put);
    gate.release();

    expect([state, await finalOf(subject), await reviewed(subject)]).toEqual([
      'succeeded',
      ['PUT PUT', 1, 'ready'],
      'mayBeTwo',
    ]);
  });

  it('when an operator abandons the repeat of its PUT, service-catalog deletes after that, and a retry follows', async () => {
    const subject = await older('instance', { demo: NO_FETCHES, platform: { kind: 'service-catalog' } });
    subject.broker.next('provision', MANUAL);
    expect((await subject.put()).status).toBe(202);
    await subject.operate(abandon);
    expect((await subject.delete()).status).toBe(200);

    await expect(subject.operate(retry)).rejects.toThrow('a retry may not delete it');
    expect(subject.sent).toBe('PUT');
  });

  it.for([409, 429])("when service-catalog's repeat of an asynchronous bind is reset, and gets %i", async (status) => {
    const binding = await older('binding', { platform: { kind: 'service-catalog' } });
    binding.broker.next('bind', { drop: true }, { drop: true }, { status });

    // After a 202 it would poll `failed`, and unbind.
    expect([(await binding.put()).status, binding.sent]).toEqual([status, 'PUT PUT PUT']);
  });

  it.for(['an operator abandons it', 'its polls get 404 for longer than retryFor', 'format 1 has stored that end'])(
    "when the broker's 202 to the repeat of a PUT has been passed on, and %s",
    async (trouble) => {
      const subject = await newSubject('instance', { marks: {} });
      await subject.import();
      subject.broker.next('provision', { status: 202, body: { operation: 'job-7' } });
      subject.broker.always('pollInstance', { status: 404, body: { description: 'no such job' } });
      const answer = await subject.put();
      await eventually(async () => (await subject.record())?.work?.missingSince !== undefined);
      await (trouble.includes('abandons') ? subject.operate(abandon) : elapse(subject, 9.9 * MINUTE_MS));
      await elapse(subject, MINUTE_MS);
      await subject.settlesAs('ready');
      if (trouble.startsWith('format 1')) {
        const { operation, job } = await subject.record();
        const { acceptedAt, is, sender, ...stored } = operation;
        await alterRecord(subject.scene.guard.services, subject.resource, {
          ...{ format: 1, standing: 'ready', adopted: true, status: undefined, origin: undefined, job: undefined },
          ...{ unfinished: job, operation: stored },
        });
      }

      // service-catalog would go on polling after a 404, and delete the instance after a `failed`.
      expect((await subject.poll(answer)).json.state).toBe('in progress');
      subject.broker.heal().next('pollInstance', polls('succeeded'));
      expect((await subject.poll(answer)).json.state).toBe('succeeded');
      expect(subject.calls('poll').at(-1)?.query.operation).toBe('job-7');
    },
  );

  it.for(KINDS)("when a delete's job fails as protected, and nobody polls: %s", async (kind) => {
    const subject = await newSubject(kind);
    await subject.create();
    subject.broker.next(subject.endpoints.delete, MANUAL);
    expect((await subject.delete()).status).toBe(202);
    subject.broker.finish(subject.id, 'failed');
    await runOut(subject);
    await elapse(subject, 11 * MINUTE_MS);

    expect([...(await finalOf(subject)), await reviewed(subject)]).toEqual(['PUT DELETE', 1, 'ready', 'deleteUnheard']);
  });

  it('when an instance is abandoned, resolved, and imported while its unbinds are queued', async () => {
    const binding = await newSubject('binding', { policy: SLOW });
    const { instance } = binding;
    await binding.create();
    binding.broker.next('deprovision', { status: 429 });
    expect((await instance.delete()).status).toBe(202);
    await pause(instance);
    for (const rule of [abandon, resolve]) await instance.operate(rule);
    await binding.reaches('cleaning');

    await instance.import();
    await resume(instance);

    await expectUntouched(binding);
    expect(await instance.state()).toBe('ready');
  });

  it.for(['guard', 'observe'])('when a non-adopter PUTs an instance that a look-up shows: %s', async (mode) => {
    const subject = await older('instance', { platform: REUSES_IDS, broker: { mode, adopters: [] } });

    const answers = [await subject.put(), await subject.newBinding().put(), await subject.delete()];

    expect(statuses(answers)).toEqual([409, 403, 410]);
    expect([subject.broker.calls('changing'), subject.copies]).toEqual([[], 1]);
  });
});
