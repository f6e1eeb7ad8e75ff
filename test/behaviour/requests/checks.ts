import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Guard, PlatformClient, SYNC, statuses } from '../../harness/index.ts';

describe.concurrent('routes and checks', () => {
  let guard: Guard;
  beforeAll(async () => {
    guard = await Guard.start({
      platforms: { cf: { brokers: ['one'], answerWithin: '25s' }, other: { brokers: ['two'] } },
      brokers: { one: {}, two: {} },
      defaultBroker: 'one',
    });
  });
  afterAll(() => guard.close());

  it.for(['one', ''])('serves all ten routes under /%s', async (prefix) => {
    const platform = guard.client('cf', prefix);
    const instance = await platform.provision();
    const binding = await platform.bind(instance);
    const reads = [instance, binding].flatMap((target) => [platform.fetch(target), platform.poll(target)]);

    expect(statuses([instance, binding])).toEqual([201, 201]);
    expect(statuses(await Promise.all([platform.catalog(), ...reads]))).toEqual([200, 200, 200, 200, 200]);
    expect((await platform.update(instance)).status).toBe(200);
    expect((await platform.unbind(binding)).status).toBe(200);
    expect((await platform.deprovision(instance)).status).toBe(200);
    expect(guard.brokers.two?.calls()).toEqual([]);
  });

  it.for(['/one//v2/catalog', '//one/v2/catalog/', '//v2//catalog//'])('tolerates the slashes in %s', async (path) => {
    expect((await guard.client('cf', '').request('GET', path)).json).toEqual(guard.broker.catalog);
  });

  it('answers /healthz without a login', async () => {
    const headers = { authorization: undefined, 'x-broker-api-version': undefined };
    expect((await guard.client('cf', '').request('GET', '/healthz', { headers })).status).toBe(200);
  });

  it('checks login, broker, access, version, size and form, in that order', async () => {
    const text = 'x'.repeat(256 * 1024 + 1);
    const worst = { text, headers: { 'x-broker-api-version': undefined } };
    const nobody = new PlatformClient(`${guard.url}/none`, { username: 'cf', password: 'wrong' });

    const answers = [
      await nobody.provision('checked', worst),
      await guard.client('cf', 'none').provision('checked', worst),
      await guard.client('cf', 'two').provision('checked', worst),
      await guard.platform.provision('checked', worst),
      await guard.platform.provision('checked', { text }),
      await guard.platform.provision('checked', { text: 'x' }),
    ];

    expect(statuses(answers)).toEqual([401, 404, 403, 412, 413, 400]);
    for (const { json } of answers) expect(json.description).toEqual(expect.any(String));
    expect(guard.broker.calls('any', 'checked')).toEqual([]);
  });

  it.for([
    ['2.0', 200],
    ['2.99', 200],
    ['1.13', 412],
    ['3.0', 412],
    ['two', 412],
  ] as const)('answers API version %s with %i', async ([version, status]) => {
    expect((await guard.platform.catalog({ headers: { 'x-broker-api-version': version } })).status).toBe(status);
  });

  it('refuses a call without the ids that the spec requires of it, or without an object', async () => {
    const { platform, broker } = guard;
    const binding = { instanceId: 'formless', bindingId: 'b' };
    const lacking = [{ service_id: undefined }, { plan_id: undefined }].flatMap((less) => [
      platform.provision(binding, { body: less }),
      platform.bind(binding, { body: less }),
      platform.deprovision(binding, { query: less }),
      platform.unbind(binding, { query: less }),
    ]);
    const malformed = ['', '[]', 'null', '{'].map((text) => platform.provision(binding, { text }));
    const update = platform.update(binding, { body: { service_id: undefined } });

    expect(new Set(statuses(await Promise.all([...lacking, ...malformed, update])))).toEqual(new Set([400]));
    expect(broker.calls().filter((call) => call.instanceId === 'formless')).toEqual([]);
  });

  it('leaves the rest of the form to the broker', async () => {
    const { platform } = guard;
    const instance = await platform.provision(undefined, { body: { organization_guid: undefined } });
    const update = await platform.update(instance, { body: { plan_id: undefined } });
    const rotation = await platform.bind(instance, { ...SYNC, text: '{"predecessor_binding_id":"old"}' });

    expect(statuses([instance, update, rotation])).toEqual([201, 200, 201]);
  });

  it('echoes the request identity, on refusals too', async () => {
    const headers = { 'x-broker-api-request-identity': 'request-7' };

    expect((await guard.platform.catalog({ headers })).headers).toMatchObject(headers);
    expect((await guard.client('cf', 'two').catalog({ headers })).headers).toMatchObject(headers);
  });
});
