import { describe, expect, it } from 'vitest';
import { afterObserved, retry } from '../../../functions/lifecycle/index.ts';
import { brokerNamed } from '../../../functions/shared/services.ts';
import { resume } from '../../../operator/actions.ts';
import { type LastOperation, READY } from '../../../operator/inventory/entry.ts';
import { adoptUnknown } from '../../../operator/reconcile/adopt.ts';
import { reconcile } from '../../../operator/reconcile/reconcile.ts';
import { eventually, HALF_MADE, NEAR_DEADLINE, type Subject, SYNC, useSubjects } from '../../harness/index.ts';
import { EXISTS, expectUntouched, NO_FETCHES, SLOW_RETRIES } from './support.ts';

const operatorOf = ({ scene }: Subject) => ({
  services: scene.guard.services,
  signature: { by: 'test' },
  audit: async () => {},
});

const pause = ({ scene }: Subject) => scene.guard.services.store.pause(scene.name, { at: Date.now(), by: 'test' });

/** `reconcile --adopt` with an inventory of this one instance. `between` runs after the comparison. */
async function adopt(subject: Subject, lastOperation?: LastOperation, between: () => unknown = () => {}) {
  const operator = operatorOf(subject);
  const { name } = subject.scene;
  const instances = [{ ...subject.id, lastOperation }];
  const skipped = { userProvided: 0, aliases: 0, strayBindings: 0 };
  const files = { instances, bindings: [], warnings: [], gaps: [], skipped, bindingsAlone: false };
  const order = { broker: brokerNamed(operator.services, name), platform: name, rate: 0 };
  const result = await reconcile(operator.services, { ...order, source: { files, withBindings: false } }, () => {});
  await between();
  await adoptUnknown(operator, result, { broker: name, platform: name }, () => {});
  return result.differences;
}

async function expectKeptAfterResume(subject: Subject) {
  await resume(operatorOf(subject), subject.scene.name);
  await expectUntouched(subject);
  expect(await subject.state()).toBe('ready');
}

// A pause stands in for a restore: the record is from before the platform came to have the resource.
describe.concurrent('reconcile --adopt at a paused broker', () => {
  const newSubject = useSubjects();

  async function unclaimed(retryFor = '10m') {
    const subject = await newSubject('instance', { policy: { retryFor } });
    await subject.platform.catalog();
    const gate = subject.broker.gate('provision');
    subject.answerWithin(1500);
    expect((await subject.put(SYNC)).status).toBe(504);
    await pause(subject);
    gate.release();
    await eventually(async () => expect((await subject.record()).operation.outcome).toBeDefined());
    return subject;
  }

  it('adopts what the guard began to clean up while the platform was asked', async () => {
    const subject = await unclaimed(NEAR_DEADLINE);
    const asking = subject.broker.gate('catalog');

    const adopting = adopt(subject, READY);
    await asking.reached;
    await subject.reaches('cleaning');
    asking.release();

    expect(await adopting).toMatchObject([{ kind: 'unknown', adopted: true }]);
    await expectKeptAfterResume(subject);
  });

  it('adopts what the guard began to clean up after the comparison', async () => {
    const subject = await unclaimed(NEAR_DEADLINE);

    expect(await adopt(subject, READY, () => subject.reaches('cleaning'))).toMatchObject([{ adopted: true }]);
    await expectKeptAfterResume(subject);
  });

  it.for([
    ['ready', '10m'],
    ['cleaning', NEAR_DEADLINE],
  ] as const)('claims an unclaimed instance by its plain id, as import does: %s', async ([state, retryFor]) => {
    const subject = await unclaimed(retryFor);
    await subject.reaches(state);

    expect(await adopt(subject)).toMatchObject([{ kind: 'unknown', adopted: true }]);
    await expectKeptAfterResume(subject);
  });

  it('leaves an unclaimed instance that the platform has as failed', async () => {
    const subject = await unclaimed();

    expect(await adopt(subject, { kind: 'create', state: 'failed' })).toEqual([]);
    expect((await subject.record()).unclaimedAt).toBeDefined();
  });

  it.for([
    ['a plain id', undefined],
    ['a delete that failed', { kind: 'delete', state: 'failed' }],
  ] as const)('calls off a delete that the guard has taken up, for %s', async ([, last]) => {
    const subject = await newSubject('instance', { policy: { ...SLOW_RETRIES, retryFor: '3s' } });
    await subject.create();
    subject.broker.always('deprovision', { status: 429 });
    expect((await subject.delete()).status).toBe(202);
    await pause(subject);
    await subject.reaches('cleaning');
    subject.broker.heal();

    await adopt(subject, last);
    await resume(operatorOf(subject), subject.scene.name);
    await subject.settlesAs('ready');
    expect(subject.copies).toBe(1);
  });

  it.for([
    ['clean-and-retry', 'creating'],
    ['clean-and-fail', 'cleaning'],
  ] as const)('names a plain id whose DELETE waits for the resume: %s', async ([onDoubt, state]) => {
    const subject = await newSubject('instance', { policy: { onDoubt } });
    const gate = subject.broker.gate('provision', HALF_MADE);
    subject.answerWithin(300);
    const answer = subject.put();
    await gate.reached;
    await pause(subject);
    gate.release();
    await answer;
    await subject.reaches(state);

    expect(await adopt(subject)).toMatchObject([{ kind: 'unknown', state }]);
    expect((await subject.record()).older).toBe(state === 'creating' || undefined);
  });
});

describe.concurrent('after a switch to observing', () => {
  const newSubject = useSubjects();
  const observe = ({ scene }: Subject) =>
    Object.assign(brokerNamed(scene.guard.services, scene.name), { mode: 'observe' });

  it('a refused PUT does not let a retry delete a binding that may be older', async () => {
    const instance = await newSubject('instance', { demo: NO_FETCHES });
    await instance.import();
    const binding = instance.newBinding();
    binding.broker.seed(binding.id);
    binding.broker.next('bind', EXISTS, { status: 429 });
    await binding.put(SYNC);
    await binding.settlesAs('leaked');

    observe(binding);
    expect((await binding.put(SYNC)).status).toBe(429);

    await expect(binding.operate(retry)).rejects.toThrow(/may be older/);
    await expectUntouched(binding);
  });

  it('an update claims an unclaimed instance, though the table was down when it came', async () => {
    const subject = await newSubject('instance');
    const { services } = subject.scene.guard;
    await subject.platform.catalog();
    const gate = subject.broker.gate('provision');
    subject.answerWithin(1500);
    expect((await subject.put(SYNC)).status).toBe(504);
    gate.release();
    await eventually(async () => expect((await subject.record()).unclaimedAt).toBeDefined());
    const { record } = await services.store.read(subject.resource);
    const now = Date.now();
    const observation = {
      caller: { resource: subject.resource, platform: subject.scene.name, adopter: true },
      change: { id: 'relayed', kind: 'update', sentAt: now, overdueAt: now + 1000 },
    } as const;
    const context = { now, policy: brokerNamed(services, subject.scene.name).policy, jitter: 0 };

    const after = afterObserved({ record }, observation, { kind: 'done', status: 200, late: false }, context);

    expect([after?.status, after?.work]).toEqual([{ is: 'ready' }, undefined]);
  });
});
