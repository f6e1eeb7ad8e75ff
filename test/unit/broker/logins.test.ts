import type { RequestListener } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { clientFor, DONE } from './client.ts';
import { listen, ok } from './server.ts';

const basic = (login: string) => `Basic ${Buffer.from(login).toString('base64')}`;

function brokerAccepting(accepts: (authorization?: string) => boolean) {
  return listen(({ headers }, response) => response.writeHead(accepts(headers.authorization) ? 200 : 401).end('{}'));
}

describe('Basic and bearer', () => {
  const auth = { basic: { username: { literal: 'admin' }, password: { secret: 'pg' } } };

  test('a password may hold any character', async () => {
    const { url } = await brokerAccepting((header) => header === basic('admin:%@[: ü€\n'));
    expect(await (await clientFor({ url, auth }, { pg: '%@[: ü€\n' })).call()).toEqual(DONE);
  });

  test('a 401 is sent again only if the password has been rotated', async () => {
    const { url, requests } = await brokerAccepting((header) => header === basic('admin:new'));
    const { call, manager, advance } = await clientFor({ url, auth }, { pg: 'old' });
    expect(await call()).toMatchObject({ status: 401 });
    advance(1_000);
    expect(await call()).toMatchObject({ status: 401 });
    expect(requests).toHaveLength(2);
    manager.values.pg = 'new';
    advance(1_000);
    expect(await call()).toEqual(DONE);
  });

  test('a rotation costs the caller no failure', async () => {
    let token = 'old';
    const { url, requests } = await brokerAccepting((header) => header === `Bearer ${token}`);
    const { call, manager, advance } = await clientFor(
      { url, auth: { bearer: { token: { secret: 't' } } } },
      { t: 'old\n' },
    );
    expect(await call()).toEqual(DONE);
    manager.values.t = token = 'new';
    advance(1_000);
    expect(await call()).toEqual(DONE);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer old', 'Bearer old', 'Bearer new']);
  });

  test('without its secret nothing is sent', async () => {
    const { url, sockets } = await listen(ok);
    expect(await (await clientFor({ url, auth })).call()).toEqual({
      kind: 'unsent',
      problem: 'the guard cannot read one of its secrets',
    });
    expect(sockets).toEqual([]);
  });
});

describe('OAuth2', () => {
  /** Unless replaced, the token endpoint gives out t1, t2, … to whoever `allows` lets in. */
  async function setUp(
    allows = (_header: string | undefined, _form: URLSearchParams) => true,
    handler?: RequestListener,
  ) {
    const state = { issued: 0, oldestValid: 1, forms: [] as string[] };
    const issuer = await listen(
      handler ??
        (async (request, response) => {
          const form = await text(request);
          state.forms.push(form);
          if (!allows(request.headers.authorization, new URLSearchParams(form))) response.writeHead(401).end();
          else
            response.end(
              JSON.stringify({ access_token: `t${++state.issued}`, token_type: 'bearer', expires_in: '600' }),
            );
        }),
    );
    const broker = await brokerAccepting((header) => Number(header?.replace('Bearer t', '')) >= state.oldestValid);
    const oauth2 = {
      tokenUrl: `${issuer.url}/token?p=1`,
      clientId: { literal: 'guard' },
      clientSecret: { secret: 's' },
      scope: 'a b',
    };
    return { state, issuer, broker, ...(await clientFor({ url: broker.url, auth: { oauth2 } }, { s: 'a+b:c' })) };
  }

  test('calls share one token until shortly before it expires', async () => {
    const { call, state, issuer, advance } = await setUp();
    expect(await Promise.all([call(), call(), call()])).toEqual([DONE, DONE, DONE]);
    expect(state.forms).toEqual(['grant_type=client_credentials&scope=a+b']);
    expect(issuer.requests[0]).toMatchObject({
      url: '/token?p=1',
      headers: { authorization: basic('guard:a%2Bb%3Ac') },
    });
    advance(569_000);
    expect([await call(), state.issued]).toEqual([DONE, 1]);
    advance(1_000);
    expect([await call(), state.issued]).toEqual([DONE, 2]);
  });

  test('a revoked token is replaced once for all who met the 401', async () => {
    const { call, state } = await setUp();
    await call();
    state.oldestValid = 2;
    expect(await Promise.all([call(), call(), call()])).toEqual([DONE, DONE, DONE]);
    expect(state.issued).toBe(2);
  });

  test('a broker that refuses every token is asked twice', async () => {
    const { call, state, broker } = await setUp();
    state.oldestValid = 99;
    expect(await call()).toMatchObject({ status: 401 });
    expect(broker.requests).toHaveLength(2);
  });

  test('a server may want the secret in the body, and the secret may be rotated', async () => {
    let secret = 'a+b:c';
    const { call, manager, advance, state } = await setUp((_, form) => form.get('client_secret') === secret);
    expect(await call()).toEqual(DONE);
    manager.values.s = secret = 'new';
    state.oldestValid = 2;
    advance(1_000);
    expect(await call()).toEqual(DONE);
  });

  test('the secret is not sent again after a refusal that is not about it', async () => {
    const { call, issuer } = await setUp(undefined, (_, response) =>
      response.writeHead(400).end('{"error":"invalid_scope"}'),
    );
    expect(await call()).toMatchObject({ problem: 'login failed: the token endpoint answered 400 (invalid_scope)' });
    expect(issuer.requests).toHaveLength(1);
  });

  test.each<[string, RequestListener, number?]>([
    [
      'login failed: the token endpoint answered 400',
      (_, response) => response.writeHead(400).end('{"error":"not a+b:c"}'),
    ],
    [
      'login failed: the token endpoint gave a token that is no bearer token',
      (_, response) => response.end('{"access_token":"t1","token_type":"DPoP"}'),
    ],
    ['login failed: the token endpoint answered 401', (_, response) => response.writeHead(401).end('bad secret')],
    ['login failed: the token endpoint gave no token', (_, response) => response.end('null')],
    ['login token is not valid in a header', (_, response) => response.end('{"access_token":"a\\r\\nb"}')],
    ['login failed at the token endpoint: connection closed', (request) => request.destroy()],
    ['login timed out', () => {}, 100],
  ])('%s', async (problem, handler, withinMs = 20_000) => {
    const { call, broker } = await setUp(undefined, handler);
    expect(await call({ withinMs })).toEqual({ kind: 'unsent', problem });
    expect(broker.sockets).toEqual([]);
  });
});
