import { describe, expect, it } from 'vitest';
import { demoCatalog, OTHER_PLAN_ID, PLAN_ID, SYNC, statuses, useSubjects } from '../../harness/index.ts';

const STALE = 'x-osb-guard-stale';
const ON_OTHER_PLAN = { body: { plan_id: OTHER_PLAN_ID } };

function offering(...ids: string[]) {
  return demoCatalog({ plans: ids.map((id) => ({ id, name: id, description: `A ${id} database` })) });
}

describe.concurrent('the catalog', () => {
  const newSubject = useSubjects();

  it('is fetched live and served unchanged', async () => {
    const { broker, platform } = await newSubject('instance');
    await platform.catalog();
    broker.catalog = { ...demoCatalog({ metadata: { nothing: null, empty: '' } }), vendor: [1] };

    const answer = await platform.catalog();

    expect([answer.json, answer.headers[STALE]]).toEqual([broker.catalog, undefined]);
  });

  it('is the last good copy while the broker fails or sends something else', async () => {
    const { broker, platform } = await newSubject('instance');
    await platform.catalog();
    const faults = [{ status: 500 }, { status: 401 }, { drop: true }, { text: '<html>' }, { body: { services: 1 } }];

    for (const fault of faults) {
      broker.always('catalog', fault);
      expect(await platform.catalog()).toMatchObject({
        status: 200,
        json: demoCatalog(),
        headers: { [STALE]: 'true' },
      });
    }
    broker.heal();
    expect((await platform.catalog()).headers[STALE]).toBeUndefined();
  });

  it('is the last good copy while the broker is slow', async () => {
    const subject = await newSubject('instance');
    await subject.platform.catalog();
    subject.broker.always('catalog', { afterHangUp: true });
    subject.answerWithin(300);

    expect(await subject.platform.catalog()).toMatchObject({ status: 200, headers: { [STALE]: 'true' } });
  });

  it('gives the broker’s reason where there is no copy, and keeps it out of the log', async () => {
    const { broker, platform, scene } = await newSubject('instance');
    broker.always('catalog', { status: 412, body: { description: 'needs 2.99' } });

    expect((await platform.catalog()).json.description).toMatch(/412.*needs 2\.99$/);
    expect(scene.guard.lines.join()).not.toContain('needs 2.99');
  });

  it('is 502 with no copy, and requests go ahead without it', async () => {
    const subject = await newSubject('instance');
    subject.broker.always('catalog', { status: 500 });

    expect(statuses([await subject.platform.catalog(), await subject.put()])).toEqual([502, 201]);
  });

  it('is not waited for longer than half of answerWithin', async () => {
    const subject = await newSubject('instance');
    subject.broker.always('catalog', { afterHangUp: true });
    subject.answerWithin(600);

    expect([201, 202]).toContain((await subject.put()).status);
    await subject.settlesAs('ready');
  });

  it('hides plans from a platform, which can’t provision or move to them', async () => {
    const subject = await newSubject('instance', { platform: { plans: [PLAN_ID] } });

    expect((await subject.platform.catalog()).json).toEqual(offering(PLAN_ID));
    expect((await subject.put(ON_OTHER_PLAN)).status).toBe(400);
    await subject.create();
    expect((await subject.patch(ON_OTHER_PLAN)).status).toBe(400);
    expect(subject.sent).toBe('PUT');
  });

  it('lets other work on a hidden plan go on', async () => {
    const subject = await newSubject('instance', { platform: { plans: [OTHER_PLAN_ID] } });
    await subject.import();

    const answers = [await subject.patch(), await subject.newBinding().put(SYNC), await subject.delete()];

    expect(statuses(answers)).toEqual([200, 201, 200]);
  });

  it('refuses a removed plan to new instances, and to nothing else', async () => {
    const subject = await newSubject('instance');
    await subject.create();
    subject.broker.catalog = offering(OTHER_PLAN_ID);
    await subject.platform.catalog();

    expect((await subject.newInstance().put()).status).toBe(400);
    const others = [await subject.put(), await subject.patch(), await subject.newBinding().put()];
    expect(statuses([...others, await subject.patch(ON_OTHER_PLAN)])).toEqual([200, 200, 201, 200]);
    expect(statuses([await subject.patch(), await subject.delete()])).toEqual([400, 200]);
    expect(subject.broker.calls('provision')).toHaveLength(1);
  });

  it.for([
    ['has it now', {}],
    ['does not answer', { status: 500 }],
  ] as const)('allows a plan that the stored copy lacks, if the broker %s', async ([, fault]) => {
    const subject = await newSubject('instance', { demo: { catalog: offering(OTHER_PLAN_ID) } });
    await subject.platform.catalog();
    subject.broker.catalog = demoCatalog();
    subject.broker.always('catalog', fault);

    expect((await subject.put()).status).toBe(201);
  });
});
