import { expect, test } from 'vitest';
import { AS_ON_LAMBDA } from '../../../functions/broker/tls.ts';
import { type Identity, issue } from './certificates.ts';
import { clientFor, DONE } from './client.ts';
import { listen, ok } from './server.ts';

const root = issue('root', { ca: true });
const server = issue('broker', { by: root });
const client = issue('guard', { by: root });
const ca = { literal: root.cert };
const mutual = { ...server, ca: root.cert, requestCert: true };
const tls = { ca, cert: { secret: 'cert' }, key: { secret: 'key' } };

test('a private CA is trusted for the broker and its token endpoint', async () => {
  const issuer = await listen((_, response) => response.end('{"access_token":"t"}'), server);
  const { url, sockets } = await listen(ok, server);
  const oauth2 = { tokenUrl: issuer.url, clientId: { literal: 'a' }, clientSecret: { literal: 'b' } };
  const { call } = await clientFor({ url, tls: { ca }, auth: { oauth2 } });
  for (const method of ['GET', 'GET', 'PUT', 'PUT'] as const) expect(await call({ method })).toEqual(DONE);
  expect(sockets).toHaveLength(3);
});

test('an intermediate CA is enough', async () => {
  const intermediate = issue('intermediate', { by: root, ca: true });
  const { url } = await listen(ok, issue('broker', { by: intermediate }));
  expect(await (await clientFor({ url, tls: { ca: { literal: intermediate.cert } } })).call()).toEqual(DONE);
});

test('a self-signed broker is its own CA', async () => {
  const identity = issue('broker');
  const { url } = await listen(ok, identity);
  expect(await (await clientFor({ url, tls: { ca: { literal: identity.cert } } })).call()).toEqual(DONE);
});

test.each<[string, Identity, boolean]>([
  ['certificate is from an unknown authority', server, false],
  ['certificate is self-signed', issue('broker'), true],
  ['certificate has expired', issue('broker', { by: root, expired: true }), true],
  ['certificate is for another host name', issue('broker', { by: root, ip: '192.0.2.1' }), true],
])('%s', async (problem, identity, withCa) => {
  const { url, requests } = await listen(ok, identity);
  expect(await (await clientFor({ url, tls: withCa ? { ca } : {} })).call()).toEqual({ kind: 'unsent', problem });
  expect(requests).toEqual([]);
});

test("check refuses an RSA key of 1,024 bits on any Node, as Lambda's does", async () => {
  const callWith = async (rsaBits: number) => {
    const { url } = await listen(ok, { ...issue('broker', { by: root, rsaBits }), ciphers: 'DEFAULT:@SECLEVEL=1' });
    return (await clientFor({ url, tls: { ca } }, {}, AS_ON_LAMBDA)).call();
  };
  expect(await callWith(1024)).toEqual({ kind: 'unsent', problem: expect.stringContaining('too weak') });
  expect(await callWith(2048)).toEqual(DONE);
});

test('https to a server that speaks http', async () => {
  const { url } = await listen(ok);
  const { call } = await clientFor({ url: url.replace('http', 'https') });
  expect(await call()).toEqual({ kind: 'unsent', problem: 'TLS failed' });
});

test('a client certificate is presented', async () => {
  const { url } = await listen(ok, mutual);
  expect(await (await clientFor({ url, tls }, { ...client })).call()).toEqual(DONE);
});

test.each(['TLSv1.2', 'TLSv1.3'] as const)(
  'under %s a missing client certificate sends nothing',
  async (maxVersion) => {
    const { url, requests } = await listen(ok, { ...mutual, maxVersion });
    const { call } = await clientFor({ url, tls: { ca } });
    expect(await call({ body: Buffer.from('{}') })).toMatchObject({ kind: 'unsent' });
    expect(requests).toEqual([]);
  },
);

test("a key that is not the certificate's is named, and its repair is picked up", async () => {
  const { url } = await listen(ok, mutual);
  const { call, manager, advance } = await clientFor({ url, tls }, { cert: client.cert, key: server.key });
  expect(await call()).toEqual({ kind: 'unsent', problem: 'client certificate or its key is not valid' });
  manager.values.key = client.key;
  advance(1_000);
  expect(await call()).toEqual(DONE);
});
