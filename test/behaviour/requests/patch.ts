import { describe, expect, it } from 'vitest';
import {
  BUSY,
  DIFFERENT,
  eventually,
  FAILS_LATER,
  MANUAL,
  many,
  REFUSES,
  SYNC,
  statuses,
  useSubjects,
} from '../../harness/index.ts';

describe.concurrent('a PATCH or a bind', () => {
  const newSubject = useSubjects();

  it('joins a running update, which keeps other changes out', async () => {
    const subject = await newSubject('instance');
    await subject.create();
    subject.broker.next('update', MANUAL);
    const first = await subject.patch();

    expect(await subject.patch()).toMatchObject({ status: 202, json: first.json });
    expect([await subject.patch(DIFFERENT), await subject.delete()]).toMatchObject([BUSY, BUSY]);
    expect(await subject.fetch()).toMatchObject(BUSY);
    subject.broker.finish(subject.id);
    expect((await subject.outcomeOf(first)).state).toBe('succeeded');
    expect(subject.sent).toBe('PUT PATCH');
  });

  it('gets the result of the same update only if that came last', async () => {
    const subject = await newSubject('instance', { policy: { replayWindow: '10m' } });
    await subject.create();

    expect(statuses(await many(5, () => subject.patch(SYNC)))).toEqual([200, 200, 200, 200, 200]);
    await subject.patch();
    expect(subject.sent).toBe('PUT PATCH');
    await subject.patch(DIFFERENT);
    await subject.patch();
    expect(subject.sent).toBe('PUT PATCH PATCH PATCH');
  });

  it('is a new update after replayWindow', async () => {
    const subject = await newSubject('instance', { policy: { replayWindow: '50ms' } });
    await subject.create();

    await eventually(async () => {
      await subject.patch();
      expect(subject.sent).toBe('PUT PATCH PATCH');
    });
  });

  it('is a new update after the same one failed', async () => {
    const subject = await newSubject('instance', { policy: { replayWindow: '10m' } });
    await subject.create();
    subject.broker.next('update', FAILS_LATER);

    expect((await subject.outcomeOf(subject.patch())).state).toBe('failed');
    expect((await subject.patch()).status).toBe(200);
    expect(subject.sent).toBe('PUT PATCH PATCH');
  });

  it('gets a rejection again if it has the same accepts_incomplete', async () => {
    const subject = await newSubject('instance', { policy: { replayWindow: '10m' } });
    await subject.create();
    subject.broker.next('update', REFUSES);
    const rejection = { status: 400, json: REFUSES.body };

    expect([await subject.patch(SYNC), await subject.patch(SYNC)]).toMatchObject([rejection, rejection]);
    expect((await subject.poll()).json.state).toBe('failed');
    expect((await subject.patch()).status).toBe(200);
    expect(subject.sent).toBe('PUT PATCH PATCH');
  });

  it('is 422 while the instance is being created or deleted, and 404 once it failed or is deleted', async () => {
    const subject = await newSubject('instance', { policy: { cleanup: 'on-delete' } });
    const both = async () => [await subject.patch(), await subject.newBinding().put()];
    subject.broker.next('provision', MANUAL).next('deprovision', MANUAL);

    const create = await subject.put();
    expect(await both()).toMatchObject([BUSY, BUSY]);
    subject.broker.finish(subject.id, 'failed');
    await subject.outcomeOf(create);
    expect(statuses(await both())).toEqual([404, 404]);
    const deprovision = await subject.delete();
    expect(await both()).toMatchObject([BUSY, BUSY]);
    subject.broker.finish(subject.id);
    await subject.outcomeOf(deprovision);
    expect(statuses(await both())).toEqual([404, 404]);
    expect([...subject.broker.calls('update'), ...subject.broker.calls('bind')]).toEqual([]);
  });
});
