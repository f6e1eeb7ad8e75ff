import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { abandon, resolve } from '../../../functions/lifecycle/index.ts';
import {
  eventually,
  KINDS,
  LONG_BACKOFF,
  Subject,
  SYNC,
  startWithManualSweeps,
  useSubjects,
} from '../../harness/index.ts';
import { EXISTS, endOf, expectUntouched, NO_FETCHES, polls } from './support.ts';

const KEEP_FOR_MS = 300;

describe.concurrent('what the guard did not make', () => {
  const newSubject = useSubjects();

  it('is not deleted when a live binding of an imported instance is PUT again and gets 500', async () => {
    const instance = await newSubject('instance', { demo: NO_FETCHES });
    await instance.import();
    const binding = instance.newBinding();
    binding.broker.seed(binding.id);
    binding.broker.next('bind', EXISTS);

    await binding.put(SYNC);
    await expectUntouched(binding);
    expect(await binding.state()).toBe('leaked');
  });

  it.for(KINDS)("is not deleted when a fetch finds it and its poll shows last week's failure: %s", async (kind) => {
    const instance = await newSubject('instance');
    if (kind === 'binding') await instance.import();
    const subject = kind === 'binding' ? instance.newBinding() : instance;
    subject.broker.seed(subject.id);
    subject.broker.next(subject.endpoints.create, { status: 202, body: {} });
    subject.broker.always(subject.endpoints.poll, polls('failed'));

    expect((await endOf(subject, subject.put())).state).toBe('failed');
    await expectUntouched(subject);
    expect(subject.sent).toBe('PUT');
  });

  describe.for(KINDS)('is not deleted on a 500 that comes, after keepFor, to an older %s', (kind) => {
    it.for([
      ['whose first PUT got 409', (subject: Subject) => subject.put(SYNC), 409],
      ['that a fetch has shown', (subject: Subject) => subject.fetch(), 200],
    ] as const)('%s', async ([, meet, status]) => {
      const policy = { keepFor: `${KEEP_FOR_MS}ms`, replayWindow: `${KEEP_FOR_MS}ms` };
      const subject = await newSubject(kind, { policy, demo: NO_FETCHES });
      subject.broker.seed(subject.id);
      subject.broker.always(subject.endpoints.create, { status: 409 });
      // On a busy machine the record expires before the request reads its answer.
      expect([status, 422]).toContain((await meet(subject)).status);
      await setTimeout(2 * KEEP_FOR_MS);
      subject.broker.heal();
      subject.broker.next(subject.endpoints.create, EXISTS);

      await subject.put(SYNC);
      await expectUntouched(subject);
    });
  });

  it('is imported after abandon and resolve, though the sweeper restarted the unbinds in between', async (context) => {
    const stage = await startWithManualSweeps(context, { policy: LONG_BACKOFF });
    const { guard, broker, platform } = stage;
    const subject = new Subject({ name: 'demo', guard, broker, platform }, { instanceId: 'kept' });
    await subject.create();
    broker.next('deprovision', { status: 429 });
    expect((await subject.delete()).status).toBe(202);
    await subject.operate(abandon);
    await stage.withoutExecutions(() => subject.operate(resolve));
    await eventually(async () => (await stage.sweepAhead(600_000)).overdue > 0);
    await subject.settlesAs('deleted');

    await subject.import();
    expect(await subject.state()).toBe('ready');
    expect((await subject.newBinding().put()).status).toBe(201);
  });
});
