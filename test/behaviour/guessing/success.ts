import { describe, expect, it } from 'vitest';
import { type Fault, KINDS, NEAR_DEADLINE, SYNC, settled, useSubjects } from '../../harness/index.ts';
import { endOf, gateway, polls, SLOW_RETRIES } from './support.ts';

const BREAKS_OFF: Fault = {
  respond: (response) =>
    response.writeHead(200, { 'content-length': 500 }).write('{"credentials":{"pass', () => response.destroy()),
};

describe.concurrent("a success needs the broker's word about this request", () => {
  const newSubject = useSubjects();

  describe.for(KINDS)("the poll of a broker's own operation on an adopted %s", (kind) => {
    it.for([400, 403, 404, 410])("gets the broker's %i", async (status) => {
      const subject = await newSubject(kind);
      if (kind === 'instance') await subject.import();
      else {
        subject.broker.seed(subject.id);
        subject.broker.next('bind', { status: 200, body: { credentials: { password: 'old' } } });
        expect((await subject.put()).status).toBe(200);
      }
      subject.broker.always(subject.endpoints.poll, { status, body: { description: 'no such task' } });

      const answer = await subject.platform.poll(subject.id, { query: { operation: 'task-9' } });
      expect([answer.status, answer.json.state]).toEqual([status, undefined]);
      expect(subject.calls('poll').at(-1)?.query.operation).toBe('task-9');
    });
  });

  it.for(KINDS)("a DELETE lost at a gateway is sent again, though a poll shows a backup's end: %s", async (kind) => {
    const subject = await newSubject(kind);
    await subject.create();
    subject.broker.next(subject.endpoints.delete, gateway(502));
    subject.broker
      .next(subject.endpoints.poll, polls('in progress'))
      .always(subject.endpoints.poll, polls('succeeded'));

    expect((await endOf(subject, subject.delete())).state).toBe('succeeded');
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE DELETE', 0]);
  });

  it("an update lost at a gateway fails, though a poll shows a backup's end", async () => {
    const subject = await newSubject('instance');
    await subject.create();
    subject.broker.next('update', gateway(502));
    subject.broker.next('pollInstance', polls('in progress')).always('pollInstance', polls('succeeded'));

    expect((await endOf(subject, subject.patch())).state).toBe('failed');
    expect(subject.sent).toBe('PUT PATCH');
  });

  it.for(KINDS)('a DELETE that gets 404 fails while a fetch finds the %s', async (kind) => {
    const subject = await newSubject(kind, { policy: { ...SLOW_RETRIES, retryFor: NEAR_DEADLINE } });
    await subject.create();
    subject.broker.always(subject.endpoints.delete, { status: 404, body: { description: 'plan not found' } });

    expect(await endOf(subject, subject.delete())).toMatchObject({
      state: 'failed',
      description: expect.stringContaining('plan not found'),
    });
    expect([await subject.state(), subject.copies]).toEqual(['ready', 1]);
  });

  it('an asynchronous bind fails, and is unbound, when the one fetch with its credentials breaks off', async () => {
    const subject = await newSubject('binding', { policy: { ...SLOW_RETRIES, retryFor: NEAR_DEADLINE } });
    subject.broker.next('bind', { async: { durationMs: 0 } }).always('bind', { status: 200, body: {} });
    subject.broker.next('fetchBinding', BREAKS_OFF).always('fetchBinding', { status: 200, body: {} });

    expect((await endOf(subject, subject.put())).state).toBe('failed');
    await settled(subject.scene);
    expect(subject.copies).toBe(0);
  });

  it('two equal updates with their own request identities are both sent, and a copy of one is not', async () => {
    const subject = await newSubject('instance', { policy: { replayWindow: '10m' } });
    await subject.create();

    for (const identity of ['first', 'second', 'second']) {
      const headers = { 'x-broker-api-request-identity': identity };
      expect((await subject.patch({ body: { parameters: { rotate: true } }, headers })).status).toBe(200);
    }
    expect(subject.sent).toBe('PUT PATCH PATCH');
  });

  it.for([
    ['instance', { dashboard_url: 'https://dashboard.invalid/café' }],
    ['binding', { credentials: { password: 'café' } }],
  ] as const)('a 201 in ISO-8859-1 is read as it declares: %s', async ([kind, body]) => {
    const subject = await newSubject(kind);
    const headers = { 'content-type': 'application/json; charset=ISO-8859-1' };
    const text = Buffer.from(JSON.stringify(body), 'latin1');
    subject.broker.next(subject.endpoints.create, { apply: true, status: 201, headers, text });

    const answer = await subject.put(SYNC);
    expect([subject.sent, answer.status, answer.json]).toEqual(['PUT', 201, body]);
  });
});
