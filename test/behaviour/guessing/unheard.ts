import { describe, expect, it, type TestContext } from 'vitest';
import { eventually, KINDS, type Kind, MANUAL, type Subject, SYNC } from '../../harness/index.ts';
import { Deployment } from './deployment.ts';
import { SLOW_RETRIES } from './support.ts';

/** Tests wait out these deadlines, some of them twice. */
const POLICY = { ...SLOW_RETRIES, retryFor: '3s', cleanFor: '3s' };

/** A DELETE that got 202, and that the broker will not take. */
async function stuckDelete(context: TestContext, kind: Kind) {
  const deployment = await Deployment.start(context, POLICY);
  const subject = await deployment.newSubject(kind);
  await subject.create();
  subject.broker.always(subject.endpoints.delete, { status: 429 });
  const accepted = await subject.delete();
  expect(accepted.status).toBe(202);
  return { deployment, subject, accepted };
}

/** A create that got 202 and has succeeded since. */
async function unpolledCreate(context: TestContext, kind: Kind) {
  const deployment = await Deployment.start(context, POLICY);
  const subject = await deployment.newSubject(kind);
  subject.broker.next(subject.endpoints.create, MANUAL);
  const accepted = await subject.put();
  expect(accepted.status).toBe(202);
  subject.broker.finish(subject.id);
  await subject.reaches('ready');
  return { deployment, subject, accepted };
}

const hasEnded = (subject: Subject) => eventually(async () => (await subject.record()).operation.outcome !== undefined);

async function expectReview(deployment: Deployment, subject: Subject) {
  await eventually(async () => Date.now() > ((await subject.record()).review?.at ?? Number.POSITIVE_INFINITY));
  expect(await deployment.json('list', '--review')).toMatchObject([
    { ...subject.id, review: { reason: expect.any(String), since: expect.anything() } },
  ]);
  expect(await deployment.json('status')).toMatchObject([{ review: 1 }]);
}

async function expectNoReview(deployment: Deployment) {
  expect(await deployment.json('list', '--review')).toEqual([]);
  expect(await deployment.json('status')).toMatchObject([{ review: 0, obstacles: { unheard: 0 } }]);
}

describe.concurrent('a failed delete whose end nobody hears', () => {
  it.for(KINDS)('is taken up again if it was never polled, as in orphan mitigation: %s', async (kind, context) => {
    const { subject } = await stuckDelete(context, kind);
    await hasEnded(subject);
    subject.broker.heal();

    await eventually(() => expect(subject.copies).toBe(0));
    await subject.settlesAs('deleted');
  });

  it.for(KINDS)('is leaked if the broker still refuses after cleanFor: %s', async (kind, context) => {
    const { deployment, subject } = await stuckDelete(context, kind);

    await subject.reaches('leaked');
    expect(await deployment.json('list', '--state', 'leaked')).toMatchObject([subject.id]);
  });

  it.for(KINDS)('is up for review, and deletes nothing, if it was polled before its end: %s', async (kind, context) => {
    const { deployment, subject, accepted } = await stuckDelete(context, kind);
    expect((await subject.poll(accepted)).json.state).toBe('in progress');
    await hasEnded(subject);
    subject.broker.heal();

    await expectReview(deployment, subject);
    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);
  });

  it.for(KINDS)('is called off when its platform sends the PUT again: %s', async (kind, context) => {
    const { subject } = await stuckDelete(context, kind);
    await hasEnded(subject);
    expect((await subject.put(SYNC)).status).toBe(200);
    subject.broker.heal();

    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);
  });
});

describe.concurrent('a create that succeeded after a 202 and is never polled', () => {
  it.for(KINDS)('makes it unsafe to point back, then is up for review until a poll: %s', async (kind, context) => {
    const { deployment, subject, accepted } = await unpolledCreate(context, kind);
    // On a busy machine `retryFor` may be over by now.
    const [{ obstacles, review }] = await deployment.json('status');
    expect([obstacles.unheard, review]).toContain(1);

    await expectReview(deployment, subject);
    expect((await subject.poll(accepted)).json.state).toBe('succeeded');
    await expectNoReview(deployment);
    expect(subject.sent).toBe('PUT');
  });

  it('stays ready when an operator resolves its review', async (context) => {
    const { deployment, subject } = await unpolledCreate(context, 'instance');
    await expectReview(deployment, subject);

    await deployment.cli('resolve', subject.id.instanceId, '--reason', 'still wanted', '--yes');
    await expectNoReview(deployment);
    expect([await subject.state(), subject.sent]).toEqual(['ready', 'PUT']);
  });
});

describe.concurrent('a new instance that the broker gives a platform that is no adopter with 200', () => {
  it('is answered 409, and is up for review', async (context) => {
    const deployment = await Deployment.start(context, POLICY);
    const subject = (await deployment.newSubject('instance')).as('k8s');
    subject.broker.next('provision', { apply: true, status: 200, body: {} });

    expect((await subject.put()).status).toBe(409);
    await expectReview(deployment, subject);
    expect([subject.sent, subject.copies]).toEqual(['PUT', 1]);
  });
});
