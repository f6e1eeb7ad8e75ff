import { describe, expect, it } from 'vitest';
import { abandon, resolve } from '../../../functions/lifecycle/index.ts';
import {
  BUSY,
  eventually,
  HALF_MADE,
  MANUAL,
  OTHER_PLAN_ID,
  REFUSES,
  type Subject,
  SYNC,
  useSubjects,
} from '../../harness/index.ts';

function order({ broker }: Subject) {
  return broker.calls('changing').flatMap((call) => (call.method === 'DELETE' ? [call.endpoint] : []));
}

describe.concurrent('a deprovision with bindings left', () => {
  const newSubject = useSubjects();

  async function bound(bindingsOnDeprovision: string) {
    const binding = await newSubject('binding', { policy: { bindingsOnDeprovision } });
    await binding.create();
    return { binding, instance: binding.instance, broker: binding.broker };
  }

  it('unbind-after deletes them once the deprovision has succeeded, and nobody else’s', async () => {
    const { binding, instance, broker } = await bound('unbind-after');
    const [second, neighbour] = [instance.newBinding(), instance.newInstance()];
    await Promise.all([second.create(), neighbour.create()]);
    const neighbours = await neighbour.newBinding().create();
    broker.next('deprovision', MANUAL);
    const deprovision = await instance.delete();
    await instance.called('poll', 2);

    expect(order(instance)).toEqual(['deprovision']);
    broker.finish(instance.id);
    expect((await instance.outcomeOf(deprovision)).state).toBe('succeeded');
    await instance.settlesAs('deleted');
    await Promise.all([binding.settlesAs('deleted'), second.settlesAs('deleted')]);
    expect(broker.held().map((copy) => copy.bindingId)).toEqual([undefined, neighbours.bindingId]);
    expect((await binding.delete()).status).toBe(410);
  });

  it.for([
    ['is refused', REFUSES],
    ['fails later', { async: { durationMs: 0, state: 'failed' } }],
  ] as const)('unbind-after deletes nothing if the deprovision %s', async ([, fault]) => {
    const { binding, instance, broker } = await bound('unbind-after');
    broker.next('deprovision', fault);
    await instance.delete();

    await instance.settlesAs('ready');
    await binding.settlesAs('ready');
    expect([order(instance), broker.held().length]).toEqual([['deprovision'], 2]);
  });

  it('unbind-first waits for the unbinds to end', async () => {
    const { binding, instance, broker } = await bound('unbind-first');
    broker.always('unbind', MANUAL);
    const deleting = instance.delete();
    await binding.called('poll', 2);

    expect(instance.sent).toBe('PUT');
    broker.finish(binding.id);
    await deleting;
    await instance.settlesAs('deleted');
    expect([order(instance).at(-1), broker.held()]).toEqual(['deprovision', []]);
  });

  it('unbind-first is not undone if the deprovision is refused', async () => {
    const { binding, instance, broker } = await bound('unbind-first');
    broker.next('deprovision', REFUSES);

    expect((await instance.delete(SYNC)).status).toBe(400);
    expect([await instance.state(), await binding.state()]).toEqual(['ready', 'deleted']);
  });

  it('unbind-first sends no deprovision if an unbind is refused', async () => {
    const { binding, instance, broker } = await bound('unbind-first');
    broker.always('unbind', REFUSES);

    expect((await instance.delete(SYNC)).status).toBe(502);
    await instance.settlesAs('ready');
    await binding.settlesAs('ready');
    expect(order(instance)).toEqual(['unbind']);
  });

  it.for([
    ['succeeds', {}],
    ['is refused', REFUSES],
  ] as const)('unbind-first sends the deprovision after an unbind of what a failed bind left %s', async ([, fault]) => {
    const policy = { bindingsOnDeprovision: 'unbind-first', onDoubt: 'clean-and-fail', cleanup: 'on-delete' };
    const binding = await newSubject('binding', { policy });
    binding.broker.next('bind', HALF_MADE).next('unbind', fault);
    await binding.put(SYNC);

    expect((await binding.instance.delete(SYNC)).status).toBe(200);
    expect(order(binding)[0]).toBe('unbind');
    await binding.reaches('deleted');
    expect(binding.broker.held()).toEqual([]);
  });

  it('unbind-first is not held up by a failed bind whose unbind keeps failing', async () => {
    const policy = { bindingsOnDeprovision: 'unbind-first', onDoubt: 'clean-and-fail' };
    const binding = await newSubject('binding', { policy });
    binding.broker.next('bind', { status: 500 }).always('unbind', { status: 500 });
    await binding.put(SYNC);

    expect((await binding.instance.delete(SYNC)).status).toBe(200);
    binding.broker.heal();
    await binding.settlesAs('deleted');
    expect((await binding.poll()).json.state).toBe('failed');
  });

  it.for([
    ['unbind-first', ['unbind', 'deprovision']],
    ['unbind-after', ['deprovision', 'unbind']],
  ] as const)('%s follows the plan that the instance has now', async ([bindingsOnDeprovision, sent]) => {
    const binding = await newSubject('binding', { broker: { plans: { [OTHER_PLAN_ID]: { bindingsOnDeprovision } } } });
    await binding.create();
    await binding.instance.patch({ body: { plan_id: OTHER_PLAN_ID } });

    expect((await binding.instance.delete({ ...SYNC, query: { plan_id: OTHER_PLAN_ID } })).status).toBe(200);
    await binding.reaches('deleted');
    expect([order(binding), binding.calls('delete')[0]?.query.plan_id]).toEqual([sent, OTHER_PLAN_ID]);
  });

  it('that was abandoned and resolved leaves no bindings to a new instance of the same id', async () => {
    const { binding, instance, broker } = await bound('unbind-after');
    broker.next('deprovision', { ...REFUSES, apply: true });
    await instance.delete();
    for (const rule of [abandon, resolve]) await instance.operate(rule);

    expect(await instance.put()).toMatchObject(BUSY);
    await instance.delete();
    await Promise.all([instance.settlesAs('deleted'), binding.reaches('deleted')]);
    await instance.create();
  });

  it('block answers 422 and names them, until they are unbound', async () => {
    const { binding, instance } = await bound('block');

    const refused = await instance.delete();
    expect([refused.status, refused.json.description]).toEqual([
      422,
      expect.stringContaining(`${binding.id.bindingId}`),
    ]);
    await instance.settlesAs('ready');
    expect(order(instance)).toEqual([]);
    await binding.delete();
    expect((await instance.delete()).status).toBe(200);
  });

  it.for(['unbind-after', 'unbind-first'])('%s removes a binding whose bind was in flight', async (mode) => {
    const binding = await newSubject('binding', { policy: { bindingsOnDeprovision: mode } });
    let answer = () => {};
    binding.broker.next('bind', {
      answerAfter: new Promise<void>((resolve) => {
        answer = resolve;
      }),
    });
    const deprovision = binding.broker.gate('deprovision');
    // Else the binding could be gone again before its request has seen it made.
    const bind = binding.put(SYNC).finally(() => deprovision.release());
    await binding.called('create');
    const deleting = binding.instance.delete(SYNC);
    await (mode === 'unbind-first' ? binding : binding.instance).reaches('deleting');
    answer();

    expect([(await deleting).status, (await bind).status]).toEqual([200, mode === 'unbind-first' ? 502 : 201]);
    await binding.reaches('deleted');
    await binding.settlesAs('deleted');
    expect([binding.broker.held(), binding.broker.peak()]).toEqual([[], 1]);
  });

  it('block counts a bind that is in flight', async () => {
    const binding = await newSubject('binding', { policy: { bindingsOnDeprovision: 'block' } });
    const bind = binding.broker.gate('bind');
    const made = binding.create();
    await bind.reached;

    expect((await binding.instance.delete()).status).toBe(422);
    bind.release();
    await made;
    expect(order(binding)).toEqual([]);
  });

  it('stops a bind between two attempts', async () => {
    const binding = await newSubject('binding');
    const [bind, deprovision] = [binding.broker.gate('bind', { status: 429 }), binding.broker.gate('deprovision')];
    const put = binding.put(SYNC);
    await bind.reached;
    const deleting = binding.instance.delete(SYNC);
    await binding.instance.reaches('deleting');
    bind.release();

    expect(await put).toMatchObject(BUSY);
    deprovision.release();
    expect([(await deleting).status, binding.sent]).toEqual([200, 'PUT']);
  });

  it.for(['unbind-after', 'unbind-first', 'block'])('%s lets no racing bind outlive the instance', async (mode) => {
    const first = await newSubject('binding', { policy: { bindingsOnDeprovision: mode } });
    const { instance, broker } = first;
    const bindings = [first, first.newBinding(), first.newBinding()];

    const [, deleted] = await Promise.all([
      first.put(SYNC),
      instance.delete(SYNC),
      ...bindings.slice(1).map((binding) => binding.put(SYNC)),
    ]);

    if (mode === 'block' && deleted.status === 422) return expect(order(instance)).toEqual([]);
    expect(deleted.status).toBe(200);
    await eventually(() => expect(broker.held()).toEqual([]));
    for (const binding of bindings) await eventually(async () => expect(await binding.state()).not.toBe('ready'));
  });
});
