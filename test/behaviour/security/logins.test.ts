import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createBrokerClient } from '../../../functions/broker/http-broker-client.ts';
import { assemble } from '../../../functions/shared/services.ts';
import { systemClock } from '../../../functions/support/clock.ts';
import {
  alterRecord,
  basic,
  PlatformClient,
  type Scene,
  type SceneOptions,
  settled,
  storedRecord,
  usePatientScenes,
} from '../../harness/index.ts';
import { issue } from '../../unit/broker/certificates.ts';
import { listen } from '../../unit/broker/server.ts';
import { secretsIn } from '../../unit/config/secrets-manager.ts';

const plainScene = usePatientScenes();
const CACHE_MS = 5 * 60_000;
/** The least time between two reads of one secret. */
const GAP_MS = 1000;
const KEYS = { k1: 'a'.repeat(64), k2: 'b'.repeat(64) };
const ring = (current: string, keys: object) => JSON.stringify({ format: '1', current, ...keys });

/** Puts the guard's secrets and key ring in a Secrets Manager of this test's own. So these tests run one at a time. */
async function scene(values: Record<string, string>, options: SceneOptions = {}) {
  const { secrets, manager, advance } = await secretsIn({ ring: ring('k1', { k1: KEYS.k1 }), ...values });
  const stage = await plainScene(options);
  const { services } = stage.guard;
  const brokerClient = createBrokerClient(secrets, systemClock);
  Object.assign(services, assemble({ ...services, secrets, brokerClient, keyRing: { secret: 'ring' } }));
  // Every platform's secrets are read at each login, and this one's end with the test.
  onTestFinished(() => void services.config.platforms.pop());
  return { ...stage, manager, advance };
}

/** Calls of the api's and of the worker's, changing and not. */
async function useBroker({ broker, platform }: Scene): Promise<void> {
  broker.next('provision', { async: { durationMs: 1 } });
  const instance = await platform.provision();
  expect((await platform.pollUntilDone(instance)).json.state).toBe('succeeded');
  expect((await platform.fetch(instance)).status).toBe(200);
  expect(broker.holds(instance)).toBe(1);
}

const loginsSeen = ({ broker }: Scene) => [...new Set(broker.calls().map(({ headers }) => headers.authorization))];

describe("a broker's login", () => {
  const fromSecret = { username: { secret: 'login', key: 'username' }, password: { secret: 'login', key: 'password' } };

  it('is read once, and follows a rotation in the middle of an operation', async () => {
    const [before, after] = [
      { username: 'a', password: 'first' },
      { username: 'b', password: 'second' },
    ] as const;
    const stage = await scene(
      { login: JSON.stringify(before) },
      { demo: { login: before }, broker: { auth: { basic: fromSecret } } },
    );
    const { broker, platform, manager, advance } = stage;
    broker.next('provision', { async: { durationMs: 'manual' } });
    const instance = await platform.provision();
    expect(manager.calls).toBe(['login', 'ring'].length);

    broker.login = after;
    manager.values.login = JSON.stringify(after);
    advance(GAP_MS);
    broker.finish(instance);

    expect((await platform.pollUntilDone(instance)).json.state).toBe('succeeded');
    expect((await platform.bind(instance)).status).toBe(201);
    expect(loginsSeen(stage)).toEqual([basic(before), basic(after)]);
  });

  it("that is refused is retried, and never becomes the platform's 401", async () => {
    const stage = await scene(
      { login: JSON.stringify({ username: 'broker', password: 'outdated' }) },
      { broker: { auth: { basic: fromSecret } } },
    );
    const { broker, platform, manager, advance, guard, name } = stage;

    const instance = await platform.provision();
    expect([instance.status, (await platform.catalog()).status]).toEqual([202, 502]);
    expect((await platform.fetch('unknown')).status).toBe(502);
    expect((await platform.poll(instance)).json.description).toContain('Broker answered 401');
    expect(guard.metric('LoginRefused', name)).toBeGreaterThan(0);

    manager.values.login = JSON.stringify(broker.login);
    advance(GAP_MS);
    expect((await platform.pollUntilDone(instance)).json.state).toBe('succeeded');
    expect([broker.holds(instance), broker.calls('deprovision').length]).toEqual([1, 0]);
  });

  it('may be a bearer token', async () => {
    const stage = await scene(
      { token: 'abc.def' },
      {
        demo: { authorize: (header) => header === 'Bearer abc.def' },
        broker: { auth: { bearer: { token: { secret: 'token' } } } },
      },
    );

    await useBroker(stage);

    expect(loginsSeen(stage)).toEqual(['Bearer abc.def']);
  });

  it('may be an OAuth2 token from behind a private CA, which is fetched again once it is revoked', async () => {
    const ca = issue('CA', { ca: true });
    const tls = issue('server', { by: ca });
    let valid = 1;
    const uaa = await listen(async (request, response) => {
      const known = request.headers.authorization === basic({ username: 'guard', password: 'client-secret' });
      const granted = known && (await text(request)) === 'grant_type=client_credentials&scope=osb';
      response.writeHead(granted ? 200 : 401).end(JSON.stringify({ access_token: `token-${valid}`, expires_in: 3600 }));
    }, tls);
    const oauth2 = { tokenUrl: `${uaa.url}/token`, clientId: 'guard', clientSecret: { secret: 'uaa' }, scope: 'osb' };
    const stage = await scene(
      { uaa: 'client-secret' },
      {
        demo: { tls, authorize: (header) => header === `Bearer token-${valid}` },
        broker: { auth: { oauth2 }, tls: { ca: ca.cert } },
      },
    );

    await useBroker(stage);
    valid++;
    const second = await stage.platform.provision();

    expect([second.status, stage.broker.holds(second)]).toEqual([201, 1]);
    expect(loginsSeen(stage)).toEqual(['Bearer token-1', 'Bearer token-2']);
    expect(uaa.requests).toHaveLength(2);
  });

  it('may be a client certificate, and work goes on once an expired one is replaced', async () => {
    const ca = issue('CA', { ca: true });
    const tls = { ...issue('broker', { by: ca }), ca: ca.cert, requestCert: true, rejectUnauthorized: true };
    const client = { cert: { secret: 'client', key: 'cert' }, key: { secret: 'client', key: 'key' } };
    const stage = await scene(
      { client: JSON.stringify(issue('guard', { by: ca })) },
      { demo: { tls, authorize: (header) => !header }, broker: { auth: undefined, tls: { ca: ca.cert, ...client } } },
    );
    const { broker, platform, manager, advance } = stage;
    await useBroker(stage);

    manager.values.client = JSON.stringify(issue('guard', { by: ca, expired: true }));
    advance(CACHE_MS);
    const instance = await platform.provision();
    expect([instance.status, broker.calls('any', instance)]).toEqual([202, []]);

    manager.values.client = JSON.stringify(issue('guard', { by: ca }));
    advance(CACHE_MS);
    expect((await platform.pollUntilDone(instance)).json.state).toBe('succeeded');
    expect(broker.holds(instance)).toBe(1);
  });
});

describe("a platform's login", () => {
  const as = ({ platform }: Scene, username: string, password: string) =>
    new PlatformClient(platform.url, { username, password });

  it('is one of several at once, which all own the same instances', async () => {
    const credentials = [
      { username: 'blue', password: { secret: 'blue' } },
      { username: 'green', password: 'p:ä ss' },
    ];
    const stage = await scene({ blue: 'blue-password' }, { platform: { credentials } });

    expect((await as(stage, 'blue', 'blue-password').provision('db')).status).toBe(201);
    expect((await as(stage, 'green', 'p:ä ss').deprovision('db')).status).toBe(200);
    expect(loginsSeen(stage)).toEqual([basic(stage.broker.login)]);
  });

  it('must be exact, and every wrong one gets the same answer before anything else is looked at', async () => {
    const credentials = [
      { username: 'one', password: 'first' },
      { username: 'two', password: 'second' },
    ];
    const stage = await scene({}, { platform: { credentials } });
    const wrong = ['one:second', 'one:firs', 'one:first ', 'One:first', 'one:', 'one', ':', 'nobody:first'];
    const headers = wrong.map((login) => `Basic ${btoa(login)}`).concat(basic(stage.broker.login));
    const nowhere = new PlatformClient(`${stage.guard.url}/no-such-broker`, stage.platform.login);

    const texts = new Set<string>();
    for (const authorization of headers) {
      for (const client of [stage.platform, nowhere]) {
        const answer = await client.provision('db', { headers: { authorization, 'x-broker-api-version': undefined } });
        expect([answer.status, answer.headers['www-authenticate']]).toEqual([401, 'Basic realm="osb-guard"']);
        texts.add(answer.text);
      }
    }
    for (const authorization of [undefined, 'Basic', `Bearer ${btoa('one:first')}`]) {
      expect((await stage.platform.catalog({ headers: { authorization } })).status).toBe(401);
    }

    expect(texts.size).toBe(1);
    expect(stage.broker.calls()).toEqual([]);
  });

  it('works as soon as its secret is changed, and the old password then does not', async () => {
    const credentials = [{ username: 'cf', password: { secret: 'cf' } }];
    const stage = await scene({ cf: 'old' }, { platform: { credentials } });
    const { manager, advance } = stage;
    const statusOf = async (password: string) => (await as(stage, 'cf', password).catalog()).status;
    expect(await statusOf('old')).toBe(200);

    manager.values.cf = 'new';
    advance(GAP_MS);
    expect([await statusOf('new'), await statusOf('old')]).toEqual([200, 401]);

    const reads = manager.calls;
    for (let guess = 0; guess < 10; guess++) await statusOf(`guess-${guess}`);
    expect(manager.calls).toBe(reads);

    manager.values.cf = 'unused';
    advance(CACHE_MS);
    expect(await statusOf('new')).toBe(401);
  });
});

describe('the key ring', () => {
  const large = { body: { credentials: { certificate: 'x'.repeat(20_000) } } };
  const recordOf = async ({ guard, name }: Scene, bindingId: string) => {
    const record = await storedRecord(guard.services, { broker: name, instanceId: 'db', bindingId });
    if (!record?.creation) throw new Error(`There is no binding ${bindingId}.`);
    return record;
  };
  const bind = ({ platform }: Scene, bindingId: string, parameters = {}) =>
    platform.bind({ instanceId: 'db', bindingId }, { body: { parameters } });

  it('takes a new key, and what the old one sealed or fingerprinted still works', async () => {
    const stage = await scene({});
    const { broker, platform, manager, advance, guard, name } = stage;
    await platform.provision('db');
    broker.next('bind', {}, large).always('bind', { status: 429 });
    const [small, big] = [await bind(stage, 'small'), await bind(stage, 'big')];
    const pending = await bind(stage, 'pending', { role: 'reader' });

    manager.values.ring = ring('k2', KEYS);
    advance(CACHE_MS);
    guard.services.caches.catalogs.delete(name);
    broker.heal().always('catalog', { status: 500 });

    expect((await platform.pollUntilDone(pending)).json.state).toBe('succeeded');
    expect(broker.held(pending)).toMatchObject([{ parameters: { role: 'reader' } }]);
    expect(await bind(stage, 'small')).toMatchObject({ status: 200, text: small.text });
    expect(await bind(stage, 'big')).toMatchObject({ status: 200, text: big.text });
    expect((await bind(stage, 'small', { other: true })).status).toBe(409);
    expect((await platform.catalog()).headers['x-osb-guard-stale']).toBe('true');
    expect((await recordOf(stage, 'small')).creation.reply?.key).toBe('k1');
    expect((await recordOf(stage, 'pending')).creation.reply?.key).toBe('k2');
  });

  it('that has lost a key gives 503 and names it, and never a 409 or a second binding', async () => {
    const stage = await scene({});
    const { broker, platform, manager, advance, guard, name } = stage;
    await platform.provision('db');
    const binding = await bind(stage, 'key');
    await settled(stage);

    manager.values.ring = ring('k2', { k2: KEYS.k2 });
    advance(CACHE_MS);
    expect((await bind(stage, 'key')).status).toBe(503);
    expect(guard.logs('error', { broker: name })).toMatchObject([
      { reason: 'KeyRingError', detail: expect.stringContaining('"k1"') },
    ]);

    // A process that meets a key it lacks reads the ring again.
    manager.values.ring = ring('k2', KEYS);
    advance(GAP_MS);
    expect(await bind(stage, 'key')).toMatchObject({ status: 200, text: binding.text });
    expect(broker.calls('bind')).toHaveLength(1);
  });

  it.for([
    ['in the record', {}],
    ['in chunks', large],
  ] as const)('does not open ciphertext that was moved from another record (%s)', async ([, reply]) => {
    const stage = await scene({});
    await stage.platform.provision('db');
    stage.broker.next('bind', reply);
    const victim = await bind(stage, 'victim');
    await bind(stage, 'thief');
    const [from, thief] = [await recordOf(stage, 'victim'), await recordOf(stage, 'thief')];
    const { creation } = thief;
    expect(creation.fingerprint).not.toBe(from.creation.fingerprint);

    await alterRecord(stage.guard.services, thief, { creation: { ...creation, reply: from.creation.reply } });

    const stolen = await bind(stage, 'thief');
    expect([stolen.status, stolen.json.credentials]).toEqual([503, undefined]);
    expect((await bind(stage, 'victim')).text).toBe(victim.text);
    expect(stage.guard.logs('error', { broker: stage.name, bindingId: 'thief' })).toHaveLength(1);
  });
});
