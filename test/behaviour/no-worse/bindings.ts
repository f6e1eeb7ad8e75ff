import { describe, expect, it } from 'vitest';
import { retry } from '../../../functions/lifecycle/index.ts';
import { demoCatalog, eventually, type Fault, MANUAL, SYNC, useSubjects } from '../../harness/index.ts';

describe.concurrent('an async binding that cannot be fetched', () => {
  const newSubject = useSubjects();
  const credentials = { password: 'collected' };

  /** The platform repeats its PUT while it waits, as Korifi does. The broker answers the guard's repeats with `faults`. */
  async function bound(...faults: Fault[]) {
    const demo = { catalog: demoCatalog({ bindings_retrievable: false }) };
    const subject = await newSubject('binding', { demo, platform: { kind: 'korifi' } });
    subject.broker.next('bind', MANUAL, ...faults).always('fetchBinding', { status: 404, text: 'Cannot GET' });
    const answer = await subject.put();
    expect([answer.status, (await subject.put()).status]).toEqual([202, 202]);
    subject.broker.finish(subject.id);
    return { subject, outcome: await subject.outcomeOf(answer) };
  }

  it('gets its credentials from one more PUT', async () => {
    const { subject, outcome } = await bound({ status: 200, body: { credentials } });

    expect(outcome).toEqual({ state: 'succeeded' });
    expect(await subject.put()).toMatchObject({ status: 200, json: { credentials } });
    expect([subject.sent, subject.copies]).toEqual(['PUT PUT', 1]);
  });

  it('fails and is up for review, since there may be two, if each PUT starts another job', async () => {
    const { subject, outcome } = await bound(...Array(3).fill({ async: { durationMs: 0 } }));

    expect(outcome.state).toBe('failed');
    await subject.awaits('awaitDelete');
    expect([subject.sent, (await subject.record()).review?.reason]).toEqual(['PUT PUT PUT PUT', 'mayBeTwo']);
  });

  it('goes on after an error as Korifi does, and takes the credentials of a 201, which is up for review', async () => {
    const { subject, outcome } = await bound({ status: 404 }, { status: 500 }, { status: 201, body: { credentials } });

    expect([outcome.state, (await subject.put()).json.credentials]).toEqual(['succeeded', credentials]);
    expect([subject.sent, (await subject.record()).review?.reason]).toEqual(['PUT PUT PUT PUT', 'mayBeTwo']);
  });

  it('polls as failed if that PUT gets no answer and then a 409, though its job has succeeded', async () => {
    const { outcome } = await bound({ status: 502, text: 'No backend.' }, { status: 409 });

    expect(outcome.state).toBe('failed');
  });

  it("is not sent again at an operator's retry while that PUT may still be running", async () => {
    const demo = { catalog: demoCatalog({ bindings_retrievable: false }) };
    const subject = await newSubject('binding', { demo, platform: { kind: 'korifi' }, policy: { settleFor: '10m' } });
    subject.broker.next('bind', MANUAL, { drop: true }).always('fetchBinding', { status: 404, text: 'Cannot GET' });
    await subject.put();
    subject.broker.finish(subject.id);
    await subject.called('create', 2);
    await subject.awaits('rebind');

    await expect(subject.operate(retry)).rejects.toThrow('may still be running');
  });

  it('fails, and is left for its platform to delete, if that PUT is refused', async () => {
    const { subject, outcome } = await bound({ status: 409 });

    expect([outcome.state, subject.sent]).toEqual(['failed', 'PUT PUT']);
    expect([(await subject.delete()).status, subject.copies]).toEqual([200, 0]);
  });
});

describe.concurrent('a deprovision', () => {
  const newSubject = useSubjects();

  it.for(['unbind', 'bind'] as const)('waits for a call in flight: %s', async (endpoint) => {
    const binding = await newSubject('binding');
    const { instance, broker } = binding;
    if (endpoint === 'unbind') await binding.create();
    const gate = broker.gate(endpoint);
    const pending = endpoint === 'unbind' ? binding.delete(SYNC) : binding.put(SYNC);
    const call = await gate.reached;

    const deleted = instance.delete(SYNC);
    // The worker notes that as it decides between sending the DELETE and waiting.
    await eventually(async () => (await instance.record()).bindingsLeft === true);
    expect((await instance.record()).operation.attempts).toBe(0);
    expect(instance.sent).toBe('PUT');
    gate.release();

    expect((await deleted).status).toBe(200);
    await pending;
    expect(instance.calls('delete')[0]?.startedAt).toBeGreaterThanOrEqual(Number(call.endedAt));
    await eventually(() => expect(broker.held()).toEqual([]));
  });
});
