import { describe, expect, it } from 'vitest';
import { demoCatalog, OTHER_PLAN_ID, PLAN_ID, SERVICE_ID } from '../../harness/index.ts';
import { KINDS, MANUAL, useStage } from '../../harness/subject.ts';

const demo = { catalog: demoCatalog({ instances_retrievable: false, bindings_retrievable: undefined }) };

describe.concurrent('a fetch', () => {
  const stage = useStage();

  it.for(KINDS)('of the %s goes to the broker while it is ready, and is 404 otherwise', async (kind) => {
    const subject = await stage(kind, { policy: { cleanup: 'on-delete' } });
    const found = { status: 200, body: { parameters: { live: true } } };
    subject.broker.next(subject.on.create, MANUAL).always(subject.on.fetch, found);

    const create = await subject.put();
    expect((await subject.fetch()).status).toBe(404);
    subject.broker.finish(subject.id, 'failed');
    await subject.end(create);
    expect((await subject.fetch()).status).toBe(404);
    await subject.delete();
    await subject.rests('deleted');
    expect((await subject.fetch()).status).toBe(404);
    await subject.made();
    expect(await subject.fetch()).toMatchObject({ status: 200, json: found.body });
  });

  it('lays the broker’s answer over a binding’s stored reply', async () => {
    const subject = await stage('binding');
    const { json } = await subject.made();
    const rotated = { credentials: { password: 'new' } };
    subject.broker.next('fetchBinding', { body: { parameters: { a: 1 }, credentials: null } }, { body: rotated });

    expect((await subject.fetch()).json).toEqual({ ...json, parameters: { a: 1 } });
    expect((await subject.fetch()).json).toEqual(rotated);
  });

  it('gives the stored reply alone if the broker can’t serve the binding', async () => {
    const subject = await stage('binding');
    const { json } = await subject.made();

    for (const fault of [{ status: 500 }, { status: 404 }, { status: 400 }, { text: '<html>' }, { drop: true }]) {
      subject.broker.always('fetchBinding', fault);
      const answer = await subject.fetch();
      expect([answer.status, answer.json]).toEqual([200, json]);
    }
  });

  it('passes on the broker’s refusal for an instance', async () => {
    const subject = await stage('instance', { demo });
    await subject.made();
    subject.broker.always('fetchInstance', { status: 404 });

    expect((await subject.fetch()).status).toBe(404);
  });

  it('is advertised and served under retrievable: true, for a broker that has none', async () => {
    const subject = await stage('binding', { demo, broker: { retrievable: true } });
    subject.broker.always('fetchInstance', { status: 404 }).always('fetchBinding', { status: 404 });
    const { json } = await subject.made();

    expect((await subject.platform.catalog()).json).toEqual(demoCatalog());
    expect((await subject.fetch()).json).toEqual(json);
    const instance = { service_id: SERVICE_ID, plan_id: PLAN_ID, dashboard_url: expect.any(String) };
    expect((await subject.instance.fetch()).json).toEqual(instance);
    await subject.patch({ body: { plan_id: OTHER_PLAN_ID } });
    expect((await subject.instance.fetch()).json).toEqual({ ...instance, plan_id: OTHER_PLAN_ID });
  });
});
