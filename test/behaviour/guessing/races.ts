import { describe, expect, it } from 'vitest';
import { importInstance } from '../../../functions/lifecycle/index.ts';
import { statusOf } from '../../../operator/status.ts';
import {
  eventually,
  HALF_MADE,
  KINDS,
  MANUAL,
  OTHER_PLAN_ID,
  otherPlatform,
  type Subject,
  SYNC,
  settled,
  statuses,
  useSubjects,
} from '../../harness/index.ts';
import { EXISTS, expectUntouched, NO_FETCHES, polls, SLOW_RETRIES } from './support.ts';

const importAsReady = (subject: Subject) =>
  subject.operate((record, signature, context) =>
    importInstance(record, { resource: subject.resource, platform: record.owner, ready: true }, signature, context),
  );

describe.concurrent('while the first update of an unknown instance runs', () => {
  const newSubject = useSubjects();

  async function updating() {
    const instance = await newSubject('instance', { demo: NO_FETCHES });
    instance.broker.seed(instance.id);
    instance.broker.next('update', MANUAL);
    expect((await instance.patch()).status).toBe(202);
    return instance;
  }

  it('its older binding is not deleted for a 500', async () => {
    const instance = await updating();
    const binding = instance.newBinding();
    binding.broker.seed(binding.id);
    binding.broker.next('bind', EXISTS);

    await binding.put(SYNC);
    instance.broker.finish(instance.id);
    await expectUntouched(binding);
  });

  it("a poll that names the broker's own operation goes to the broker", async () => {
    const instance = await updating();
    instance.broker.always('pollInstance', ({ query }) => (query.operation === 'old' ? polls('succeeded') : undefined));

    const answer = await instance.platform.poll(instance.id, { query: { operation: 'old' } });
    expect(answer.json.state).toBe('succeeded');
  });
});

describe.concurrent('a look-up', () => {
  const newSubject = useSubjects();

  it("is made again if a router's 404 answers it", async () => {
    const subject = await newSubject('instance');
    await subject.platform.catalog();
    const lostRoute = { status: 404, text: 'No such route' };
    subject.broker.seed(subject.id);
    subject.broker.next('fetchInstance', lostRoute).next('catalog', lostRoute).always('provision', EXISTS);

    await subject.put(SYNC);
    await expectUntouched(subject);
  });

  it("is made again if a router's 404 answers it, and the route is back in time for the catalog", async () => {
    const subject = await newSubject('instance');
    subject.broker.seed(subject.id);
    subject.broker.next('fetchInstance', { status: 404, text: 'No such route' }).always('provision', EXISTS);

    await subject.put(SYNC);
    await expectUntouched(subject);
  });

  it('that the broker never answers holds up two attempts, and then nothing is cleaned up', async () => {
    const subject = await newSubject('instance');
    subject.broker.always('fetchInstance', { status: 504, text: 'Timed out' }).next('provision', HALF_MADE);

    expect((await subject.put(SYNC)).status).toBe(502);
    await subject.settlesAs('leaked');
    expect([subject.calls('fetch').length, subject.sent]).toEqual([3, 'PUT']);
  });
});

describe.concurrent('after an attempt in doubt', () => {
  const newSubject = useSubjects();

  it('a 409 whose fetch shows another plan is listed, not deleted again', async () => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', HALF_MADE, { status: 409 });
    subject.broker.next('fetchInstance', { status: 404 }, { status: 200, body: { plan_id: OTHER_PLAN_ID } });

    expect((await subject.put(SYNC)).status).toBe(502);
    await subject.settlesAs('leaked');
    expect(subject.sent).toBe('PUT DELETE PUT');
  });

  it.for([200, 201])('a bind that is sent again and gets %i without credentials fails', async (status) => {
    const subject = await newSubject('binding', { policy: { onDoubt: 'resend' } });
    subject.broker.next('bind', HALF_MADE, { status, body: {} });

    expect((await subject.put(SYNC)).status).toBe(502);
  });
});

describe.concurrent('what the record must not forget or keep', () => {
  const newSubject = useSubjects();

  it("a non-adopter's review outlasts its next PUT", async () => {
    const subject = otherPlatform(await newSubject('instance', { policy: { replayWindow: '1ms' } }));
    subject.broker.next('provision', { apply: true, status: 200, body: {} }, { status: 409 });

    expect(statuses([await subject.put(SYNC), await subject.put()])).toEqual([409, 409]);
    expect([subject.sent, (await subject.record()).review?.reason]).toEqual(['PUT PUT', 'notAdopter']);
  });

  it('expired credentials are not served after the broker has given none', async () => {
    const subject = await newSubject('binding');
    const body = { credentials: { password: 'short-lived' }, metadata: { expires_at: '2001-01-01T00:00:00Z' } };
    subject.broker.next('bind', { apply: true, status: 201, body }, { status: 200, body: {} });
    await subject.create();

    expect(await subject.put()).toMatchObject({ status: 200, text: '{}' });
  });

  it.for(['update', 'deprovision'] as const)(
    'an end that nobody polled is in the way of going back: %s',
    async (endpoint) => {
      const subject = await newSubject('instance');
      const unheard = async () => (await statusOf(subject.scene.guard.services, subject.resource))[0].obstacles.unheard;
      await subject.create();
      subject.broker.next(endpoint, MANUAL);
      const accepted = await (endpoint === 'update' ? subject.patch() : subject.delete());
      subject.broker.finish(subject.id);
      await settled(subject.scene);

      expect(await unheard()).toBe(1);
      await subject.poll(accepted);
      expect(await unheard()).toBe(0);
    },
  );

  it.for(KINDS)('an import does not fail a delete that the broker has accepted: %s', async (kind) => {
    const subject = await newSubject(kind);
    await subject.create();
    subject.broker.next(subject.endpoints.delete, MANUAL);
    const accepted = await subject.delete();

    await importAsReady(subject);
    subject.broker.finish(subject.id);
    expect((await subject.outcomeOf(accepted)).state).toBe('succeeded');
  });
});

describe.concurrent('a failed delete that was never polled', () => {
  const newSubject = useSubjects();
  const policy = { ...SLOW_RETRIES, retryFor: '3s', cleanFor: '2s' };

  it('is not taken up while it waited for an unbind', async () => {
    const binding = await newSubject('binding', {
      policy: { ...policy, bindingsOnDeprovision: 'unbind-first' },
    });
    const { instance } = binding;
    await binding.create();
    binding.broker.always('unbind', MANUAL);
    instance.answerWithin(300);

    expect((await instance.delete()).status).toBe(202);
    await instance.settlesAs('ready');
    expect([instance.sent, (await instance.record()).review?.reason]).toEqual(['PUT', 'deleteUnheard']);
  });

  it.for(KINDS)('is ready again if its platform uses it after it was listed as leaked: %s', async (kind) => {
    const subject = await newSubject(kind, { policy });
    await subject.create();
    subject.broker.always(subject.endpoints.delete, { status: 429 });
    await subject.delete();
    await eventually(async () => (await subject.state()) === 'leaked');

    expect([(await subject.put()).status, await subject.state()]).toEqual([200, 'ready']);
  });
});
