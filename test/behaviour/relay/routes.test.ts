import { deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import {
  basic,
  demoCatalog,
  otherPlatform,
  runOut,
  type SceneOptions,
  SYNC,
  startGuard,
  statuses,
  useSubjects,
} from '../../harness/index.ts';
import { ESCAPES, NOT_UTF8, OTHER_SPELLINGS } from './paths.ts';

const newSubject = useSubjects();
const EXTRA = { broker: { extraRoutes: ['/vendor_v1/', 'admin/reports'] } };

/** A ready instance, and a broker that answers 200 on every path that is no route of the spec. */
async function ready(options: SceneOptions = EXTRA) {
  const subject = await newSubject('instance', options);
  const { instanceId } = await subject.create();
  const { broker, platform } = subject;
  broker.always('any', ({ endpoint }) => (endpoint ? undefined : { status: 200 }));
  const relayed = () => broker.calls().filter(({ endpoint }) => !endpoint);
  return { subject, broker, platform, instanceId, at: `/v2/service_instances/${instanceId}`, relayed };
}

describe.concurrent('a route that the spec lacks', () => {
  it.for(['extensions/backup', 'service_bindings/key/rotate', 'jobs/a%20b:cancel/'])('is relayed: %s', async (rest) => {
    const { broker, platform, at, relayed } = await ready({ demo: { pathPrefix: '/prefix' } });
    broker.next('any', { status: 202, text: 'id,größe', headers: { 'content-type': 'text/csv', 'set-cookie': 'a=b' } });
    const headers = { 'content-type': 'text/xml', 'x-http-method-override': 'DELETE', 'x-original-url': '/v2/catalog' };

    const answer = await platform.request('POST', `${at}/${rest}?a=1&a=%2F&flag&plan_id=p`, { text: '<a/>', headers });

    expect(answer).toMatchObject({ status: 202, text: 'id,größe', headers: { 'content-type': 'text/csv' } });
    expect(answer.headers['set-cookie']).toBeUndefined();
    expect(relayed()).toMatchObject([
      {
        method: 'POST',
        rawPath: `/prefix${at}/${rest}`,
        rawQuery: 'a=1&a=%2F&flag&plan_id=p',
        rawBody: '<a/>',
        headers: { authorization: basic(broker.login), 'content-type': 'text/xml', 'x-broker-api-version': '2.17' },
      },
    ]);
    expect(Object.keys(relayed()[0]?.headers ?? {}).join()).not.toMatch(/override|original-url/);
  });

  it('takes the usual methods, and not TRACE', async () => {
    const { platform, at, relayed } = await ready();
    const methods = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'];
    for (const method of methods) expect((await platform.request(method, `${at}/backup`)).status).toBe(200);
    expect((await platform.request('GET', `${at}/service_bindings`)).status).toBe(200);

    expect(statuses([await platform.request('TRACE', `${at}/backup`), await platform.request('POST', at)])).toEqual([
      405, 405,
    ]);
    expect(relayed().map(({ method }) => method)).toEqual([...methods, 'GET']);
  });

  it('gives each answer as it came, after one call', async () => {
    const { broker, platform, at, relayed } = await ready();
    const given = [204, 304, 401, 404, 429, 500, 503];
    for (const status of given) {
      broker.next('any', { status, text: NOT_UTF8, headers: { 'retry-after': '7' } });
      const { origin, pathname } = new URL(platform.url);
      const headers = { authorization: basic(platform.login), 'x-broker-api-version': '2.17' };
      const answer = await fetch(`${origin}${pathname}${at}/backup`, { headers });
      const bytes = Buffer.from(await answer.arrayBuffer());
      expect([answer.status, answer.headers.get('retry-after')]).toEqual([status, '7']);
      expect(bytes).toEqual(status < 400 ? Buffer.alloc(0) : NOT_UTF8);
    }
    expect(relayed()).toHaveLength(given.length);
  });

  it('is not sent again when its answer is lost or late', async () => {
    const { subject, broker, platform, at, relayed } = await ready();
    broker.next('any', { drop: true }, { drop: true }, { afterHangUp: true });
    const answers = [await platform.request('GET', `${at}/a`), await platform.request('POST', `${at}/a`)];
    // On a busy machine the time may run out before the call is made.
    for (let withinMs = 1000; relayed().length < 3 && withinMs < 20_000; withinMs *= 2) {
      subject.answerWithin(withinMs);
      answers[2] = await platform.request('POST', `${at}/a`);
    }

    expect(statuses(answers)).toEqual([502, 502, 504]);
    expect(relayed()).toHaveLength(3);
  });

  it('points a Location at the guard, and follows none', async () => {
    const { subject, broker, platform, at, relayed } = await ready({ demo: { pathPrefix: '/prefix' } });
    const locations = [
      [`${broker.url}${at}/jobs/1?a=b`, `/${subject.scene.name}${at}/jobs/1?a=b`],
      [`/prefix${at}/jobs/1`, `/${subject.scene.name}${at}/jobs/1`],
      ['jobs/1', 'jobs/1'],
      ['https://files.example/dump', 'https://files.example/dump'],
      [`${broker.url}/../login`, undefined],
    ];
    for (const [location = '', expected] of locations) {
      broker.next('any', { status: 303, headers: { location } });
      expect((await platform.request('POST', `${at}/backup`)).headers.location).toBe(expected);
    }
    expect(relayed()).toHaveLength(locations.length);
  });

  it('is for the owner only', async () => {
    const { subject, at, relayed } = await ready();
    const { platform } = otherPlatform(subject);
    const paths = [`${at}/a`, `${at}/service_bindings/b/a`, '/v2/service_instances/unknown/a', '/vendor_v1/a'];

    expect(statuses(await Promise.all(paths.map((path) => platform.request('POST', path))))).toEqual([
      403, 403, 403, 403,
    ]);
    expect((await subject.platform.request('POST', `${at}/a`, { headers: { authorization: undefined } })).status).toBe(
      401,
    );
    expect(relayed()).toEqual([]);
  });

  it('is not opened to a platform by its PUT for an older instance', async () => {
    const { subject, broker, relayed } = await ready();
    const { platform } = otherPlatform(subject);
    broker.seed('older');
    const gate = broker.gate('provision', { status: 200 });
    const put = platform.provision('older', SYNC);
    await gate.reached;
    const during = await platform.request('POST', '/v2/service_instances/older/dump');
    gate.release();
    await put;

    expect(during.status).toBe(422);
    expect((await platform.request('POST', '/v2/service_instances/older/dump')).status).toBeOneOf([403, 404]);
    expect(relayed()).toEqual([]);
  });

  it('shows that an unknown instance exists, so that a failed PUT does not delete it', async () => {
    const { subject, broker, platform } = await ready({ policy: { onDoubt: 'clean-and-fail' } });
    const older = subject.newInstance();
    broker.always('fetchInstance', { status: 500 }).always('provision', { status: 500 });
    await platform.request('POST', `/v2/service_instances/${older.id.instanceId}/backup`);

    await older.put();

    await runOut(older);
    expect([broker.calls('deprovision'), await older.state()]).toEqual([[], 'leaked']);
  });

  it('can neither leave its prefix nor reach a route of the spec', async () => {
    const { broker, platform, at } = await ready();
    const before = broker.calls().length;
    const prefixes = [at, `${at}/service_bindings/b`, '/vendor_v1'];
    const paths = [
      ...prefixes.flatMap((prefix) => ESCAPES.map((rest) => [`${prefix}/${rest}`, 400] as const)),
      ...OTHER_SPELLINGS.map((path) => [path.replace('@', at), 404] as const),
    ];

    for (const [path, status] of paths) expect((await platform.request('DELETE', path)).status, path).toBe(status);
    expect(broker.calls()).toHaveLength(before);
  });

  it('goes out with single slashes, and the id as the guard spells it', async () => {
    const { platform, relayed } = await ready();
    await platform.provision('a+b');
    await platform.request('POST', '//v2//service_instances/%61+b//x//y');
    const emptyIds = ['/v2/service_instances//service_bindings/b', '/v2/service_instances/a+b/service_bindings/'];
    for (const path of emptyIds) expect((await platform.request('GET', path)).status).toBe(400);

    expect(relayed()).toMatchObject([{ rawPath: '/v2/service_instances/a%2Bb/x/y' }]);
  });

  it('has a bounded body each way', async () => {
    const { broker, platform, at, relayed } = await ready();
    const post = (size: number) => platform.request('POST', `${at}/a`, { text: 'x'.repeat(size) });
    expect(statuses([await post(256 * 1024), await post(256 * 1024 + 1)])).toEqual([200, 413]);
    expect(relayed()).toHaveLength(1);

    const limit = 4 * 1024 * 1024;
    broker.next('any', { status: 200, text: 'x'.repeat(limit) }, { status: 201, text: 'x'.repeat(limit + 1) });
    expect((await post(0)).text.length).toBe(limit);
    expect(await post(0)).toMatchObject({ status: 502, text: expect.stringMatching(/201.*4 MiB/) });
  });

  it('leaves no path, query or body in the log', async () => {
    const { subject, broker, platform, at, instanceId } = await ready();
    broker.next('any', { status: 500, body: { description: 'hunter2' } }, { drop: true });
    for (const path of [`${at}/hunter2`, '/vendor_v1/hunter2', `${at}/hunter2;`])
      await platform.request('POST', `${path}?token=hunter2`, { text: 'hunter2' });

    const { guard } = subject.scene;
    expect(guard.logs('brokerCall', { instanceId, endpoint: 'relayed' })).toMatchObject([
      { method: 'POST', status: 500 },
    ]);
    expect(guard.lines.join()).not.toContain('hunter2');
  });

  it('changes nothing at a paused broker', async () => {
    const { subject, platform, at, relayed } = await ready();
    await subject.scene.guard.services.store.pause(subject.scene.name, { at: Date.now(), by: 'operator' });
    const send = (method: string) => [`${at}/a`, '/vendor_v1/a'].map((path) => platform.request(method, path));

    expect(new Set(statuses(await Promise.all(['POST', 'PUT', 'PATCH', 'DELETE'].flatMap(send))))).toEqual(
      new Set([503]),
    );
    expect(statuses(await Promise.all(send('GET')))).toEqual([200, 200]);
    expect(relayed().map(({ method }) => method)).toEqual(['GET', 'GET']);
  });
});

describe('extraRoutes', () => {
  it('are relayed with and without the name of the default broker', async () => {
    const guard = await startGuard({ brokers: { demo: EXTRA.broker }, defaultBroker: 'demo' });
    guard.broker.always('any', { status: 200 });
    const paths = ['/vendor_v1', '/vendor_v1/service_instances/i/backups', '/admin/reports/1/'];

    for (const name of ['demo', ''])
      for (const path of paths) expect((await guard.client('cf', name).request('GET', path)).status).toBe(200);
    expect(guard.broker.calls().map(({ rawPath }) => rawPath)).toEqual([...paths, ...paths]);
  });
});

describe.concurrent('a compressed request body', () => {
  it.for([
    ['gzip', gzipSync, 'gzip'],
    ['gzip', gzipSync, undefined],
    ['deflate', deflateSync, 'Deflate'],
  ] as const)('is refused as %s', async ([name, compress, encoding]) => {
    const subject = await newSubject('instance');
    const answer = await subject.put({ text: compress('{}'), headers: { 'content-encoding': encoding } });
    expect([answer.status, answer.json.description]).toEqual([400, expect.stringContaining(`compressed (${name})`)]);
  });

  it('is not assumed from the header alone', async () => {
    const subject = await newSubject('instance');
    expect((await subject.put({ headers: { 'content-encoding': 'gzip' } })).status).toBe(201);
  });
});

describe.concurrent('a catalog that is asked for with query parameters', () => {
  const EU = { query: { region: 'eu' } };
  const european = demoCatalog({ plans: [{ id: 'eu-plan', name: 'eu', description: 'In Europe' }] });

  it('is neither stored, nor answered from the stored one', async () => {
    const { broker, platform } = await newSubject('instance');
    await platform.catalog();
    broker.next('catalog', { body: european }).always('catalog', { status: 500 });

    expect((await platform.catalog(EU)).json).toEqual(european);
    expect(broker.calls('catalog').map(({ rawQuery }) => rawQuery)).toEqual(['', 'region=eu']);
    expect((await platform.catalog()).json).toEqual(demoCatalog());
    expect((await platform.catalog(EU)).status).toBe(502);
  });

  it('is not shared with a request that comes meanwhile, and still hides plans', async () => {
    const { broker, platform } = await newSubject('instance', { platform: { plans: ['other'] } });
    const gate = broker.gate('catalog', { body: european });
    const first = platform.catalog(EU);
    await gate.reached;
    await platform.catalog();
    gate.release();

    expect((await first).json).toEqual({ services: [] });
    expect(broker.calls('catalog')).toHaveLength(2);
  });

  it('decides whether a provision with those parameters has a plan', async () => {
    const subject = await newSubject('instance');
    subject.broker.always('catalog', ({ query }) => (query.region ? { body: european } : undefined));

    expect((await subject.put({ ...EU, body: { plan_id: 'eu-plan' } })).status).toBe(201);
    expect((await subject.newInstance().put({ body: { plan_id: 'eu-plan' } })).status).toBe(400);
  });
});
