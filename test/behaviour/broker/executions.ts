import { describe, expect, it } from 'vitest';
import {
  eventually,
  FAILS_LATER,
  HALF_MADE,
  MANUAL,
  REFUSES,
  type Subject,
  SYNC,
  useSubjects,
} from '../../harness/index.ts';

const QUICK = { async: { durationMs: 0 } };
const ROUTING = /^(After|Resume|WaitTo)/;

/** The resource's executions once all have ended, each with the states that did or waited for something. */
async function stories(subject: Subject) {
  await eventually(async () => expect((await subject.record())?.work).toBeUndefined());
  return eventually(async () => {
    const seen = await subject.scene.guard.backstage.executions(subject.id);
    expect(seen.map(({ status }) => status)).not.toContain('RUNNING');
    return seen.map(({ machine, status, error, cause, states }) => {
      const told = states.filter((state) => !ROUTING.test(state));
      return { machine, status, error, cause, story: told.filter((state, at) => state !== told[at - 1]).join(' ') };
    });
  });
}

describe.concurrent('an execution', () => {
  const newSubject = useSubjects();

  it('exists for each operation and for no repeat', async () => {
    const subject = await newSubject('instance');
    subject.broker.next('update', QUICK);
    await Promise.all([subject.put(), subject.put()]);
    await subject.outcomeOf(subject.patch());
    await Promise.all([subject.delete(), subject.delete()]);

    expect(await stories(subject)).toMatchObject([
      { machine: 'create', status: 'SUCCEEDED', story: 'Send Succeeded' },
      { machine: 'update', status: 'SUCCEEDED', story: 'Send Poll Succeeded' },
      { machine: 'delete', status: 'SUCCEEDED', story: 'Send Succeeded' },
    ]);
  });

  it('tells the story of a troubled bind', async () => {
    // A backoff that is over before it has been recorded needs no Wait state.
    const subject = await newSubject('binding', { policy: { backoff: { min: '3s', max: '3s' } } });
    subject.broker.next('bind', { status: 429 }, { drop: true }, QUICK);
    await subject.put();

    const story = 'Send BackOff Send Settle Ask CleanUp BackOff Send Poll FetchBinding Succeeded';
    expect(await stories(subject)).toMatchObject([{ status: 'SUCCEEDED', story }]);
  });

  it.for([
    [REFUSES, 'Rejected', '400', 'Send Failed'],
    [HALF_MADE, 'InDoubt', '500', 'Send CleanUp Failed'],
    [{ status: 504 }, 'Silent', '504', 'Send Settle Ask CleanUp Failed'],
    [FAILS_LATER, 'BrokerFailed', 'failed', 'Send Poll CleanUp Failed'],
  ] as const)('of a failed create fails with the verdict and status: %j', async ([fault, error, status, story]) => {
    const subject = await newSubject('instance', { policy: { onDoubt: 'clean-and-fail' } });
    subject.broker.next('provision', fault);
    await subject.put();

    const [execution] = await stories(subject);
    expect(execution).toMatchObject({ status: 'FAILED', error, cause: expect.stringContaining(status), story });
    expect(execution?.cause).not.toMatch(/disk|like that/);
  });

  it('of a failed update or delete fails too', async () => {
    const subject = await newSubject('instance');
    await subject.import();
    subject.broker.next('update', { status: 503 }).next('deprovision', { status: 403 });
    await subject.patch(SYNC);
    await subject.delete();

    expect(await stories(subject)).toMatchObject([
      { machine: 'update', status: 'FAILED', error: 'InDoubt', cause: expect.stringContaining('503') },
      { machine: 'delete', status: 'FAILED', error: 'Rejected', cause: expect.stringContaining('403') },
    ]);
  });

  it('of a create that a delete took over fails, and says so', async () => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', MANUAL);
    await subject.put();
    await subject.delete();

    expect(await stories(subject)).toMatchObject([
      { machine: 'create', status: 'FAILED', error: 'TakenOver' },
      { machine: 'delete', status: 'SUCCEEDED' },
    ]);
  });
});
