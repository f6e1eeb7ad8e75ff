import { randomUUID } from 'node:crypto';
import { BatchWriteItemCommand } from '@aws-sdk/client-dynamodb';
import { marshall } from '@aws-sdk/util-dynamodb';
import { describe, expect, it } from 'vitest';
import { deleteById, noteOrphan, retry } from '../../../functions/lifecycle/index.ts';
import { batchesOf } from '../../../functions/support/batches.ts';
import { TABLE_NAME } from '../../../local/storage.ts';
import { pauseDeletes, resumeDeletes } from '../../../operator/pauses.ts';
import {
  DIFFERENT,
  elapse,
  eventually,
  type Fault,
  HALF_MADE,
  itemWith,
  KINDS,
  MANUAL,
  parked,
  REFUSES,
  runOut,
  SYNC,
  statuses,
  storedItem,
  useSubjects,
} from '../../harness/index.ts';
import { setMode } from '../observe/scenes.ts';
import {
  endOf,
  finalOf,
  gateway,
  MINUTE_MS,
  madeTooLate,
  NO_FETCHES,
  operatorOf,
  REUSES_IDS,
  resume,
  reviewed,
} from './support.ts';

const LONG_SETTLING = { policy: { settleFor: '1m' } };

describe.concurrent("after the guard's own DELETE", () => {
  const newSubject = useSubjects();

  it('the create is not sent again until a DELETE that takes effect late has had its time', async () => {
    const subject = await newSubject('instance', LONG_SETTLING);
    subject.broker.next('provision', HALF_MADE).next('deprovision', { status: 200, body: {}, applyAfterMs: 100 });
    const accepted = await subject.put();
    await eventually(() => expect([subject.sent, subject.copies]).toEqual(['PUT DELETE', 0]));

    expect(await finalOf(subject)).toEqual(['PUT DELETE PUT', 1, 'ready']);
    expect((await subject.outcomeOf(accepted)).state).toBe('succeeded');
  });

  it.for([
    ['the next create', 'clean-and-retry'],
    ['the second DELETE', 'clean-and-fail'],
  ] as const)('neither retry nor resume hastens %s', async ([, onDoubt]) => {
    const subject = await newSubject('instance', { policy: { ...LONG_SETTLING.policy, onDoubt } });
    subject.broker.next('provision', HALF_MADE);
    await subject.put();
    await parked(subject);

    expect((await resume(subject)).woken).toBe(0);
    await expect(subject.operate(retry)).rejects.toThrow('may still');
    expect(subject.sent).toBe('PUT DELETE');
  });

  it.for(['as an orphan', 'after a pause of deletes'])(
    'a create that landed twice is deleted twice %s',
    async (how) => {
      const subject = await newSubject('instance', LONG_SETTLING);
      subject.broker.next('provision', HALF_MADE);
      const put = await subject.put();
      await runOut(subject);
      await subject.outcomeOf(put);
      subject.broker.seed(subject.id);
      expect(subject.copies).toBe(2);

      if (how === 'as an orphan') {
        await subject.operate((record, _, { now }) => noteOrphan(record, now));
        await subject.operate(deleteById);
      } else {
        await pauseDeletes(operatorOf(subject), subject.scene.name);
        await subject.delete();
        await resumeDeletes(operatorOf(subject), subject.scene.name);
      }

      expect(await finalOf(subject)).toEqual(['PUT DELETE PUT DELETE DELETE', 0, 'deleted']);
    },
  );

  describe.for(KINDS)('a broker that still shows the %s', (kind) => {
    it.for([200, 409])('fails the create with its first cause, when a PUT gets %i', async (status) => {
      const subject = await newSubject(kind);
      const { create, fetch } = subject.endpoints;
      const deletedRow = { credentials: { password: 'revoked' } };
      subject.broker.next(create, HALF_MADE).always(create, { status, body: deletedRow });
      subject.broker.always(fetch, { status: 200, body: deletedRow });

      const description = expect.stringContaining('disk full');
      expect(await endOf(subject, subject.put())).toMatchObject({ state: 'failed', description });
      expect(await finalOf(subject)).toEqual([expect.stringMatching(/^PUT DELETE PUT( DELETE)+$/), 0, 'failed']);
    });
  });
});

describe.concurrent('nothing is gone by assumption', () => {
  const newSubject = useSubjects();

  it.for(KINDS)('a create that lands beside its retry goes too when the user deletes the %s', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.next(subject.endpoints.create, gateway(504));
    await subject.create();
    subject.broker.seed(subject.id);
    expect(subject.copies).toBe(2);

    expect((await subject.delete()).status).toBe(200);
    expect(await finalOf(subject)).toEqual(['PUT DELETE PUT DELETE DELETE', 0, 'deleted']);
  });

  it('a create that is sent again with no clean-up between stays up for review after its delete', async () => {
    const subject = await newSubject('instance', { platform: { kind: 'korifi' }, demo: NO_FETCHES });
    subject.broker.next('provision', HALF_MADE);

    expect(statuses([await subject.put(), await subject.put(), await subject.delete()])).toEqual([502, 201, 200]);
    expect([...(await finalOf(subject)), await reviewed(subject)]).toEqual([
      'PUT PUT DELETE',
      1,
      'deleted',
      'mayBeTwo',
    ]);
  });

  it.for(KINDS)("a create that lands after Cloud Foundry's mitigation gets the user's DELETE: %s", async (kind) => {
    const subject = await newSubject(kind, { policy: { onDoubt: 'clean-and-fail' } });
    subject.broker.next(subject.endpoints.create, gateway(504));
    expect((await subject.put(SYNC)).status).toBe(504);
    await subject.delete();
    await runOut(subject);
    subject.broker.seed(subject.id);

    expect([(await subject.delete()).status, subject.copies]).toEqual([200, 0]);
  });

  it('an instance whose every DELETE gets 404, at a broker with no fetches, is up for review', async () => {
    const subject = await newSubject('instance', { demo: NO_FETCHES });
    await subject.create();
    subject.broker.always('deprovision', { status: 404, body: { description: 'plan not found' } });

    await endOf(subject, subject.delete());
    expect([subject.copies, await reviewed(subject)]).toEqual([1, 'foundNothing']);
  });

  it.for([{}, REUSES_IDS])('a bind that gets 429 but is made, and then 409, is up for review: %j', async (platform) => {
    const subject = await newSubject('binding', { platform });
    subject.broker.next('bind', { status: 429, apply: true }, { status: 409 });

    expect((await subject.put(SYNC)).status).toBe(409);
    expect([...(await finalOf(subject)), await reviewed(subject)]).toEqual(['PUT PUT', 1, 'rejected', 'conflict']);
  });

  it.for<[Fault, string]>([
    [{ status: 422, body: { description: 'key is in use' } }, 'leaked'],
    [{ status: 410, body: {} }, 'deleted'],
  ])('a binding whose unbind after a deprovision gets 500 and then %j is %s', async ([fault, state]) => {
    const binding = await newSubject('binding');
    await binding.create();
    binding.broker.next('unbind', { status: 500 }, fault);

    expect((await binding.instance.delete()).status).toBe(200);
    await runOut(binding.instance);
    await runOut(binding);
    expect([binding.sent, await binding.state()]).toEqual(['PUT DELETE DELETE', state]);
  });

  it("a bind that lands after its 504 is cleaned up, though the platform's unbind fails", async () => {
    const subject = await madeTooLate(() => newSubject('binding'));
    subject.broker.next('unbind', REFUSES);

    expect((await subject.delete(SYNC)).status).toBe(400);
    expect(await finalOf(subject)).toEqual(['PUT DELETE DELETE', 0, 'failed']);
  });

  it.for([
    [400, 1, 'createUnheard'],
    [undefined, 0, undefined],
  ] as const)(
    'a create that succeeded too late is up for review unless its DELETE succeeds: %s',
    async ([status, ...end]) => {
      const subject = await madeTooLate(() => newSubject('instance', { platform: REUSES_IDS }));
      subject.broker.next('deprovision', { status });
      await subject.delete(SYNC);
      if (status) expect((await subject.put(DIFFERENT)).status).toBe(409);
      await elapse(subject, 11 * MINUTE_MS);

      expect([subject.copies, await reviewed(subject)]).toEqual(end);
    },
  );

  it("a create that succeeded too late is up for review after its platform has polled its DELETE's failure", async () => {
    const subject = await madeTooLate(() => newSubject('instance', { platform: REUSES_IDS }));
    subject.broker.next('deprovision', MANUAL);
    const answer = await subject.delete();
    subject.broker.finish(subject.id, 'failed');
    expect((await endOf(subject, answer)).state).toBe('failed');
    await elapse(subject, 11 * MINUTE_MS);

    expect([subject.copies, await reviewed(subject)]).toEqual([1, 'createUnheard']);
  });

  it.for([
    ['guard', 409, 'createUnheard'],
    ['guard', 200, undefined],
    ['observe', 409, 'createUnheard'],
    ['observe', 200, undefined],
  ] as const)(
    'a create that succeeded too late is up for review unless its repeat succeeds: %s, %i',
    async ([mode, status, review]) => {
      const subject = await madeTooLate(() => newSubject('instance', { platform: REUSES_IDS }));
      setMode(subject, mode);
      // The fetch that checks the repeat sends it on to the broker.
      subject.broker.always('fetchInstance', { status: 404, body: {} }).next('provision', { status });
      await elapse(subject, 2 * MINUTE_MS);
      expect((await subject.put(SYNC)).status).toBe(status);
      await elapse(subject, 11 * MINUTE_MS);

      expect([subject.sent, await reviewed(subject)]).toEqual(['PUT PUT', review]);
    },
  );

  it('an observed create that succeeds while its DELETE is on the way, and finds nothing, is up for review', async () => {
    const subject = await newSubject('instance', { broker: { mode: 'observe' } });
    const [making, deleting] = [subject.broker.gate('provision'), subject.broker.gate('deprovision', { status: 410 })];
    const put = subject.put(SYNC);
    await making.reached;
    const deleted = subject.delete();
    await deleting.reached;
    making.release();
    await put;
    deleting.release();
    await deleted;
    await elapse(subject, 11 * MINUTE_MS);

    expect([subject.copies, await reviewed(subject)]).toEqual([1, 'createUnheard']);
  });

  it('an observed deprovision of an instance with 1,500 bindings is noted, though theirs take too long', async () => {
    const binding = await newSubject('binding', { broker: { mode: 'observe' } });
    const { instance, scene } = binding;
    const { services, backstage } = scene.guard;
    await binding.create();
    const item = await storedItem(services, binding.resource);
    const copies = Array.from({ length: 1499 }, () => itemWith(item, { bindingId: randomUUID() }));
    for (const batch of batchesOf(copies, 25)) {
      const puts = batch.map((each) => ({ PutRequest: { Item: marshall(each) } }));
      await backstage.dynamodb.send(new BatchWriteItemCommand({ RequestItems: { [TABLE_NAME]: puts } }));
    }
    const { put } = services.table;
    let bindingWrites = 0;
    services.table.put = (each, ...rest) =>
      each.pk === item?.pk && each.sk !== 'instance' && ++bindingWrites > 3
        ? Promise.reject(Object.assign(new Error('There is no time left.'), { name: 'TimeoutError' }))
        : put(each, ...rest);

    expect((await instance.delete()).status).toBe(200);
    expect([await instance.state(), await reviewed(instance)]).toEqual(['deleted', 'observed']);
  });
});
