import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { resourceKey } from '../../../functions/store/keys.ts';
import {
  basic,
  demoCatalog,
  elapse,
  eventually,
  FAILS_LATER,
  type Fault,
  HALF_MADE,
  KINDS,
  LONG_BACKOFF,
  MANUAL,
  OTHER_PLAN_ID,
  otherPlatform,
  PLAN_ID,
  parked,
  REFUSES,
  SERVICE_ID,
  SYNC,
  settingsOf,
  statuses,
} from '../../harness/index.ts';
import { madeTooLate, polls, REUSES_IDS } from '../proof/support.ts';
import { reply } from '../properties/replies.ts';
import { runs } from '../properties/runs.ts';
import { isUpForReview, setMode, useObserved } from './scenes.ts';

const newSubject = useObserved();
const RETRY_FOR_MS = 600_000;

describe.concurrent('while observing', () => {
  it("any request gets the broker's own status and body, from one call", { timeout: 180_000 }, async () => {
    const { broker, platform, scene } = await newSubject('instance');
    const paths = ['a', 'b', 'a/service_bindings/k'].map((id) => `/v2/service_instances/${id}`);
    const routes = [
      ['GET', '/v2/catalog'],
      ...paths.flatMap((path) => ['PUT', 'PUT', 'DELETE', 'GET'].map((method) => [method, path])),
      ...paths.map((path) => ['GET', `${path}/last_operation`]),
      ['PATCH', paths[0]],
    ] as [string, string][];
    const whole = JSON.stringify({ service_id: SERVICE_ID, plan_id: PLAN_ID });
    const step = fc.record({
      route: fc.constantFrom(...routes),
      query: fc.constantFrom('', 'accepts_incomplete=true', 'operation=a%2Fb&x'),
      text: fc.constantFrom(whole, whole, '{"plan_id":7}', '{', ''),
      fault: reply.filter(({ status = 0 }) => status < 600),
    });

    await fc.assert(
      fc.asyncProperty(step, async ({ route: [method, path], query, text, fault }) => {
        const before = broker.calls().length;
        const body = method.startsWith('P') ? text : undefined;
        broker.next('any', fault);
        const headers = {
          authorization: basic(platform.login),
          'x-broker-api-version': '2.17',
          'x-api-info-location': 'cf.invalid/v2/info',
        };
        const answer = await fetch(`${platform.url}${path}?${query}`, { method, headers, body, redirect: 'manual' });

        const bytes = Buffer.from([204, 205, 304].includes(answer.status) ? '' : (fault.text ?? ''));
        expect([answer.status, Buffer.from(await answer.arrayBuffer())]).toEqual([fault.status, bytes]);
        expect(broker.calls().slice(before)).toMatchObject([
          { method, rawPath: path, rawQuery: query, rawBody: body ?? '' },
        ]);
      }),
      { ...runs(40), endOnFailure: true },
    );
    expect(scene.guard.logs('error', { broker: scene.name })).toEqual([]);
    expect(scene.guard.logs('brokerCall', { broker: scene.name })).toHaveLength(broker.calls().length);
    expect(await scene.guard.backstage.executions('a')).toEqual([]);
  });

  it.for(KINDS)('nothing is retried, deleted or answered from the record of an %s', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.next(subject.endpoints.create, HALF_MADE, { drop: true });

    const answers = [await subject.put(), await subject.put(), await subject.put(), await subject.put()];
    subject.broker.next(subject.endpoints.fetch, { status: 503 });
    answers.push(await subject.fetch(), await subject.delete(), await subject.delete());

    expect(statuses(answers)).toEqual([500, 502, 201, 201, 503, 200, subject.calls('delete')[1]?.status]);
    expect(subject.sent).toBe('PUT PUT PUT PUT DELETE DELETE');
  });

  it('a request waits for callTimeout, and not only for answerWithin', async () => {
    const subject = await newSubject('instance');
    subject.answerWithin(50);
    subject.broker.next('provision', { delayMs: 300 }).next('update', { afterHangUp: true });

    expect((await subject.put()).status).toBe(201);
    settingsOf(subject.scene).policy.callTimeoutMs = 1000;
    expect((await subject.patch()).status).toBe(504);
  });

  it('logins, ownership, limits and a pause still apply', async () => {
    const subject = await newSubject('instance');
    await subject.create();
    const other = otherPlatform(subject);
    const answers = [
      await subject.put({ headers: { authorization: undefined } }),
      ...[await other.put(), await other.patch(), await other.delete(), await other.fetch(), await other.poll()],
      ...[await other.newBinding().put(), await other.newInstance().delete()],
      await subject.patch({ text: 'x'.repeat(256 * 1024 + 1) }),
      await subject.patch({ text: `{"a":${'['.repeat(65)}${']'.repeat(65)}}` }),
    ];
    await subject.scene.guard.services.store.pause(subject.scene.name, { at: Date.now(), by: 'operator' });
    answers.push(await subject.delete(), await subject.fetch());

    expect(statuses(answers)).toEqual([401, 403, 403, 403, 403, 403, 403, 403, 413, 400, 503, 200]);
    expect(subject.broker.calls('changing')).toHaveLength(1);
  });

  it('hidden plans stay hidden', async () => {
    const subject = await newSubject('instance', { platform: { plans: [PLAN_ID] }, broker: { retrievable: true } });
    subject.broker.catalog = demoCatalog({ instances_retrievable: false });
    const hidden = { body: { plan_id: OTHER_PLAN_ID } };
    const puts = [
      hidden,
      { query: { plan_id: OTHER_PLAN_ID } },
      { text: gzipSync('{}') },
      { body: { plan_id: [PLAN_ID] } },
    ];

    expect((await subject.platform.catalog()).json).toMatchObject({
      services: [{ instances_retrievable: false, plans: [{ id: PLAN_ID }] }],
    });
    for (const options of puts) expect((await subject.put(options)).status).toBe(400);
    await subject.create();
    expect(statuses([await subject.patch(hidden), await subject.patch()])).toEqual([400, 200]);
    expect(subject.sent).toBe('PUT PATCH');
  });

  it.for(KINDS)('an %s that is seen to succeed is adopted, and keeps no secret', async (kind) => {
    const subject = await newSubject(kind);
    await subject.create();
    expect(await subject.record()).toMatchObject({ status: { is: 'ready' }, origin: 'adopted', planId: PLAN_ID });
    expect(JSON.stringify(await subject.record())).not.toMatch(/"(data|body|review)"/);

    setMode(subject, 'guard');
    subject.broker.always(subject.endpoints.create, { status: 500 });
    await subject.put(SYNC);
    await subject.settlesAs('ready');
    expect([subject.sent, subject.copies]).toEqual(['PUT PUT', 1]);
  });

  it('an older instance is adopted when it is bound or updated', async () => {
    const bound = await newSubject('instance');
    const updated = bound.newInstance();
    for (const { id } of [bound, updated]) bound.broker.seed(id);

    await bound.newBinding().create();
    await updated.patch({ body: { plan_id: OTHER_PLAN_ID } });

    expect([await bound.state(), await updated.state(), (await updated.record())?.planId]).toEqual([
      'ready',
      'ready',
      OTHER_PLAN_ID,
    ]);
  });

  it.for(KINDS)('a failed create of an %s is up for review until its platform deletes it', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.always(subject.endpoints.create, HALF_MADE);
    await subject.put();
    setMode(subject, 'guard');

    expect([await subject.state(), await isUpForReview(subject), subject.sent]).toEqual(['failed', true, 'PUT']);
    expect((await subject.delete()).status).toBe(200);
    expect([await subject.state(), await isUpForReview(subject)]).toEqual(['deleted', false]);
  });

  it('a refused create leaves nothing to review, and the id free', async () => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', REFUSES);
    await subject.put();

    expect([await subject.state(), await isUpForReview(subject)]).toEqual(['rejected', false]);
    await otherPlatform(subject).create();
  });

  it('a bind that meets 409 shows that its instance exists', async () => {
    const instance = await newSubject('instance');
    instance.broker.next('bind', { status: 409 });
    await instance.newBinding().put();

    expect([await instance.state(), (await instance.record()).origin]).toEqual(['rejected', 'seen']);
  });

  it("a failure keeps the broker's words, sealed", async () => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', HALF_MADE);
    await subject.put();

    const record = await subject.record();
    expect(JSON.stringify(record)).not.toContain('disk full');
    const { vault } = subject.scene.guard.services;
    expect(await vault.openText(resourceKey(record), record.operation.firstCause.text)).toBe('disk full');
  });

  it.for<[string, Fault]>([
    ['500', { status: 500 }],
    ['no answer', { drop: true }],
  ])("a repeated PUT of what is ready gets 429 for %s, so that service-catalog won't delete it", async ([, fault]) => {
    const subject = await newSubject('instance', { platform: { kind: 'service-catalog' } });
    await subject.create();
    subject.broker.next('provision', fault);

    expect(await subject.put()).toMatchObject({ status: 429, headers: { 'retry-after': expect.any(String) } });
    // The broker may have made a second copy.
    expect([await subject.state(), (await subject.record())?.review?.reason]).toEqual(['ready', 'mayBeTwo']);
  });

  it.for<[string, Fault, string]>([
    ['the same job', { status: 202, body: { operation: 'job-1' } }, 'observed'],
    ['another job', { status: 202, body: { operation: 'job-2' } }, 'mayBeTwo'],
    ['201', { status: 201 }, 'mayBeTwo'],
  ])('a PUT that is repeated before a poll, and gets %s, is noted as such', async ([, repeat, reason]) => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', { status: 202, body: { operation: 'job-1' } }, repeat);
    await subject.put();
    await subject.put();

    expect((await subject.record())?.review?.reason).toBe(reason);
  });

  it('a create that fails while an earlier DELETE is on its way back stays up for review', async () => {
    const subject = await newSubject('instance');
    const gate = subject.broker.next('provision', HALF_MADE).gate('deprovision', { status: 410 });
    const deleted = subject.delete();
    await gate.reached;
    expect((await subject.put()).status).toBe(500);
    gate.release();
    await deleted;

    expect([subject.copies, (await subject.record())?.review?.reason]).toEqual([1, 'observed']);
  });

  it('a create that an accepted DELETE halts leaves no review', async () => {
    const subject = await newSubject('instance');
    subject.broker.next('provision', { status: 202, body: { operation: 'create' } });
    subject.broker.next('deprovision', { status: 202, body: { operation: 'delete' } });
    const answers = [await subject.put(), await subject.delete()];
    subject.broker.next('pollInstance', polls('failed'), polls('succeeded'));
    for (const answer of answers) await subject.poll(answer);

    expect([await subject.state(), (await subject.record())?.review]).toEqual(['deleted', undefined]);
  });

  it('a create that got no answer stays up for review through any number of DELETEs while it may land', async () => {
    const subject = await newSubject('instance', { policy: { settleFor: '10m' } });
    subject.broker.next('provision', { drop: true });
    await subject.put();
    for (let sent = 0; sent < 8; sent++) expect((await subject.delete()).status).toBe(410);

    expect((await subject.record())?.review?.reason).toBe('observed');
  });

  it('a job that fails, or that nobody polls to its end, is up for review', async () => {
    const failed = await newSubject('instance');
    const unpolled = failed.newInstance();
    failed.broker.next('provision', FAILS_LATER, MANUAL);
    expect((await failed.outcomeOf(failed.put())).state).toBe('failed');
    await unpolled.put();
    expect([await isUpForReview(failed), await isUpForReview(unpolled)]).toEqual([true, false]);

    await elapse(unpolled, RETRY_FOR_MS);
    expect([await unpolled.state(), await isUpForReview(unpolled)]).toEqual(['creating', true]);
  });

  it("Korifi's repeats of a bind's PUT while its job runs leave nothing to review", async () => {
    const subject = await newSubject('binding', { platform: { kind: 'korifi' } });
    const running = { status: 202, body: { operation: 'job' } };
    subject.broker.times(7, 'bind', running).next('bind', { status: 200, body: { credentials: {} } });
    for (let repeat = 0; repeat < 8; repeat++) await subject.put();

    expect([await subject.state(), (await subject.record()).review]).toEqual(['ready', undefined]);
  });

  it('a delete that fails leaves no warrant, and one that finds nothing of a ready instance is up for review', async () => {
    const kept = await newSubject('instance');
    const lost = kept.newInstance();
    await Promise.all([kept.create(), lost.create()]);
    kept.broker.next('deprovision', FAILS_LATER, { status: 410, body: {} });

    expect((await kept.outcomeOf(kept.delete())).state).toBe('failed');
    await lost.delete();

    expect([await kept.state(), (await kept.record()).warrant]).toEqual(['ready', undefined]);
    expect((await lost.record()).review?.reason).toBe('foundNothing');
  });

  it("a poll with no operation, of a delete that was begun directly, gets the broker's answer", async () => {
    const subject = await newSubject('instance', { broker: { mode: 'guard' } });
    await subject.create();
    setMode(subject, 'observe');
    subject.broker.next('pollInstance', { status: 200, body: { state: 'in progress' } });

    expect((await subject.poll()).json.state).toBe('in progress');
  });

  it('a delete that comes too soon after an unanswered create does not end its review', async () => {
    const subject = await newSubject('instance', { policy: { settleFor: '1h' } });
    subject.broker.next('provision', { status: 504 });

    expect(statuses([await subject.put(), await subject.delete()])).toEqual([504, 410]);
    expect(await isUpForReview(subject)).toBe(true);
  });

  it('a create that succeeds after its delete comes up for review', async () => {
    const subject = await newSubject('instance');
    const gate = subject.broker.gate('provision');
    const put = subject.put();
    await gate.reached;
    expect([await subject.state(), (await subject.delete()).status]).toEqual(['creating', 410]);
    gate.release();

    expect([(await put).status, await subject.state()]).toEqual([201, 'ready']);
    await elapse(subject, RETRY_FOR_MS);
    expect(await isUpForReview(subject)).toBe(true);
    await subject.fetch();
    expect(await isUpForReview(subject)).toBe(false);
  });

  it('a binding that outlives its instance is up for review, and its unbind still reaches the broker', async () => {
    const binding = await newSubject('binding');
    await binding.create();
    await binding.instance.delete();
    setMode(binding, 'guard');

    expect([await binding.state(), await isUpForReview(binding), binding.sent]).toEqual(['deleted', true, 'PUT']);
    await binding.delete();
    expect([await isUpForReview(binding), binding.sent]).toEqual([false, 'PUT DELETE']);
  });

  it("a bind that succeeds while its instance's deletion is being noted is up for review", async () => {
    const binding = await newSubject('binding');
    const gate = binding.broker.gate('bind');
    const bind = binding.put();
    await gate.reached;
    binding.broker.next('deprovision', { status: 200, body: {} });
    const { table } = binding.scene.guard.services;
    const put = table.put;
    table.put = async (item, ...rest) => {
      const isDeletion = item.sk === 'instance' && item.record.includes('"status":{"is":"deleted"');
      if (isDeletion && item.pk.endsWith(binding.id.instanceId)) {
        gate.release();
        await bind;
      }
      return put(item, ...rest);
    };

    await binding.instance.delete();

    expect([(await bind).status, await binding.state(), await isUpForReview(binding)]).toEqual([201, 'deleted', true]);
  });
});

describe.concurrent('a platform that is no adopter', () => {
  it('gets 409 for a 200, and the instance is up for review', async () => {
    const other = otherPlatform(await newSubject('instance'));
    other.broker.seed(other.id);
    other.broker.next('provision', { status: 200, body: { dashboard_url: 'https://theirs.example' } });

    const answer = await other.put();

    expect([answer.status, answer.json.dashboard_url, await isUpForReview(other)]).toEqual([409, undefined, true]);
    expect(statuses([await other.delete(), await other.patch(), await other.fetch(), await other.poll()])).toEqual([
      410, 404, 404, 403,
    ]);
    expect(other.sent).toBe('PUT');
    other.broker.next('provision', REFUSES);
    await other.put();
    expect((await other.record())?.review?.reason).toBe('notAdopter');
  });

  it.for<[string, Fault[], number, number]>([
    ['may delete what its failed provision left', [], 200, 0],
    ['may not, once the broker has answered a repeat with 409', [{ status: 409 }], 403, 1],
  ])('%s', async ([, repeats, status, copies]) => {
    const other = await newSubject('instance', { platform: REUSES_IDS, broker: { adopters: [] } });
    const gate = other.broker.gate('provision', HALF_MADE);
    const put = other.put();
    await gate.reached;
    const meanwhile = [await other.delete(), await other.put(), await other.patch(), await other.newBinding().put()];
    gate.release();
    expect(statuses([...meanwhile, await put])).toEqual([422, 422, 422, 422, 500]);
    for (const fault of repeats) await (other.broker.next('provision', fault) && other.put());

    expect([(await other.delete()).status, other.copies]).toEqual([status, copies]);
  });

  it('goes through an asynchronous life', async () => {
    const other = otherPlatform(
      await newSubject('instance', { demo: { mode: 'async', asyncWork: { durationMs: 0 } } }),
    );
    expect((await other.outcomeOf(other.put())).state).toBe('succeeded');
    expect((await other.outcomeOf(other.newBinding().put())).state).toBe('succeeded');
    await other.platform.pollUntilDone(await other.delete());
    expect([await other.state(), other.copies]).toEqual(['deleted', 0]);
  });
});

describe.concurrent('a switch of mode', () => {
  it.for(KINDS)('leaves the 202 of an observed %s to be polled to its end', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.next(subject.endpoints.create, { async: { durationMs: 'manual', operation: 'job 1' } });
    const accepted = await subject.put();
    setMode(subject, 'guard');

    expect([accepted.json.operation, (await subject.poll(accepted)).json.state]).toEqual(['job 1', 'in progress']);
    subject.broker.finish(subject.id);
    for (const _ of ['once', 'again']) expect((await subject.poll(accepted)).json.state).toBe('succeeded');
    expect(await subject.record()).toMatchObject({ status: { is: 'ready' }, origin: 'adopted' });
    expect((await subject.record())?.review).toBeUndefined();

    expect(statuses([await subject.delete(), await subject.delete()])).toEqual([200, 410]);
    expect(subject.sent).toBe('PUT DELETE');
  });

  it("gives the broker's word on an observed update of what the guard made", async () => {
    const subject = await newSubject('instance', { broker: { mode: 'guard' } });
    await subject.create();
    setMode(subject, 'observe');
    subject.broker.next('update', FAILS_LATER, { async: { durationMs: 0 } });
    const move = () => subject.patch({ body: { plan_id: OTHER_PLAN_ID } });
    expect((await subject.outcomeOf(move())).state).toBe('failed');
    expect((await subject.record())?.planId).toBe(PLAN_ID);
    const accepted = await move();
    setMode(subject, 'guard');

    for (const _ of ['once', 'again']) expect((await subject.outcomeOf(accepted)).state).toBe('succeeded');
    expect((await subject.record())?.planId).toBe(OTHER_PLAN_ID);
  });

  it('does not take a repeat of an observed create in flight for a new one', async () => {
    const subject = await newSubject('instance');
    const gate = subject.broker.gate('provision');
    const first = subject.put();
    await gate.reached;
    setMode(subject, 'guard');
    subject.broker.next('provision', { status: 500 });

    expect((await subject.put()).status).toBe(500);
    gate.release();
    expect((await first).status).toBe(201);
    await subject.settlesAs('ready');
    expect([subject.sent, subject.copies, (await subject.record())?.review?.reason]).toEqual([
      'PUT PUT',
      1,
      'mayBeTwo',
    ]);
  });

  it("leaves the guard's own operation to the guard, until its platform has the credentials", async () => {
    const subject = await newSubject('binding', { broker: { mode: 'guard' } });
    subject.broker.next('bind', MANUAL);
    const accepted = await subject.put();
    setMode(subject, 'observe');

    expect((await subject.put()).json.operation).toBe(accepted.json.operation);
    subject.broker.finish(subject.id);
    expect((await subject.outcomeOf(accepted)).state).toBe('succeeded');
    subject.broker.always('fetchBinding', { body: {} });
    expect((await subject.fetch()).json.credentials).toEqual(subject.broker.held(subject.id)[0]?.credentials);
    expect(subject.sent).toBe('PUT');
  });

  it('makes the guard wait until an observed call without an answer has settled', async () => {
    const subject = await newSubject('instance', { policy: { settleFor: '5m' } });
    await subject.create();
    subject.broker.next('update', { drop: true });
    await subject.patch();
    setMode(subject, 'guard');

    expect((await subject.delete()).status).toBe(202);
    await parked(subject);
    expect(subject.sent).toBe('PUT PATCH');
  });

  it("makes a deprovision's own unbind wait for an observed call in flight", async () => {
    const binding = await newSubject('binding', { policy: { bindingsOnDeprovision: 'unbind-first' } });
    await binding.create();
    const gate = binding.broker.gate('bind');
    const repeat = binding.put();
    await gate.reached;
    setMode(binding, 'guard');
    binding.answerWithin(2000);

    expect((await binding.instance.delete()).status).toBe(202);
    await eventually(async () => (await binding.record())?.work?.goal === 'delete');
    expect([binding.sent, (await binding.record())?.call]).toEqual(['PUT PUT', undefined]);
    gate.release();
    await repeat;
  });

  it('leaves a clean-up to the guard', async () => {
    const policy = { ...LONG_BACKOFF, onDoubt: 'clean-and-fail' };
    const subject = await newSubject('instance', { broker: { mode: 'guard' }, policy });
    subject.broker.next('provision', HALF_MADE);
    const gate = subject.broker.gate('deprovision');
    await subject.put(SYNC);
    await gate.reached;
    setMode(subject, 'observe');

    expect((await subject.put({ body: { parameters: { size: 2 } } })).status).toBe(422);
    expect(subject.sent).toBe('PUT DELETE');
    gate.release();
  });

  it('lets a bind claim a create that succeeded after its 504', async () => {
    const subject = await madeTooLate(() => newSubject('instance', { broker: { mode: 'guard' } }));
    setMode(subject, 'observe');

    await subject.newBinding().create();

    await subject.settlesAs('ready');
  });
});
