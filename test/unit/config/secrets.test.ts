import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { checkSecrets } from '../../../config-file/check-secrets.ts';
import type { SecretRef } from '../../../functions/config/config.ts';
import { SecretError } from '../../../functions/config/secrets.ts';
import { issue } from '../broker/certificates.ts';
import { file, parse, tempFolder } from './helpers.ts';
import { secretsIn } from './secrets-manager.ts';

const pg = { secret: 'pg' };

afterEach(() => vi.unstubAllEnvs());

describe('reading', () => {
  test('each form of secret', async () => {
    const json = '{"pin": 9007199254740993, "rate": 1.50, "user": "ü"}';
    const { secrets } = await secretsIn({ pg: ' pw ', json, binary: Buffer.from('bytes') });
    const folder = tempFolder({ unix: '\ufeffpw \n', windows: Buffer.from('\ufeffa\r\nb\r\n', 'utf16le') });
    vi.stubEnv('GUARD_TEST_PASSWORD', 'from env');
    const cases: [SecretRef, string][] = [
      [pg, ' pw '],
      [{ secret: 'json', key: 'pin' }, '9007199254740993'],
      [{ secret: 'json', key: 'rate' }, '1.50'],
      [{ secret: 'json', key: 'user' }, 'ü'],
      [{ secret: 'binary' }, 'bytes'],
      [{ env: 'GUARD_TEST_PASSWORD' }, 'from env'],
      [{ file: join(folder, 'unix') }, 'pw '],
      [{ file: join(folder, 'windows') }, 'a\r\nb'],
      [{ literal: 'text' }, 'text'],
    ];
    for (const [ref, value] of cases) expect(await secrets.read(ref)).toBe(value);
  });

  test.each<[SecretRef, string]>([
    [{ secret: 'none' }, 'secret none does not exist'],
    [{ secret: 'empty' }, 'secret empty is empty'],
    [{ secret: 'broken', key: 'a' }, 'secret broken is not a JSON object, so it has no key a'],
    [{ secret: 'json', key: 'toString' }, 'secret json has no key toString'],
    [{ secret: 'json', key: 'map' }, 'key map of secret json is not text'],
    [{ secret: 'json', key: 'nothing' }, 'key nothing of secret json is empty'],
    [{ env: 'GUARD_TEST_UNSET' }, 'environment variable GUARD_TEST_UNSET is not set'],
    [{ file: '/no/such/file' }, 'file /no/such/file does not exist'],
  ])('%j fails with its name and no value', async (ref, message) => {
    const { secrets } = await secretsIn({ empty: '', broken: '{"a": pw}', json: '{"map":{"a":"pw"},"nothing":null}' });
    await expect(secrets.read(ref)).rejects.toStrictEqual(new SecretError(message));
  });
});

describe('the cache', () => {
  test('concurrent reads and keys of one secret share a call, which lasts five minutes', async () => {
    const { secrets, manager, advance } = await secretsIn({ pg: '{"a":"1","b":"2"}' });
    expect(await Promise.all(['a', 'b', 'a'].map((key) => secrets.read({ ...pg, key })))).toEqual(['1', '2', '1']);
    manager.values.pg = 'new';
    advance(299_999);
    expect(await secrets.read({ ...pg, key: 'a' })).toBe('1');
    advance(1);
    expect(await secrets.read(pg)).toBe('new');
    expect(manager.calls).toBe(2);
  });

  test('a flood of forgets costs one call a second, and an early one is not lost', async () => {
    const { secrets, manager, advance } = await secretsIn({ pg: 'old' });
    await secrets.read(pg);
    manager.values.pg = 'new';
    for (let n = 0; n < 99; n++) {
      advance(10);
      secrets.forget(pg);
      expect(await secrets.read(pg)).toBe('old');
    }
    advance(10);
    expect(await secrets.read(pg)).toBe('new');
    expect(manager.calls).toBe(2);
  });

  test('the last value outlasts an outage', async () => {
    const { secrets, manager, advance } = await secretsIn({ pg: 'old' });
    await secrets.read(pg);
    manager.down = true;
    advance(300_000);
    expect([await secrets.read(pg), await secrets.read(pg), manager.calls]).toEqual(['old', 'old', 2]);
    manager.down = false;
    manager.values.pg = 'new';
    advance(30_000);
    expect(await secrets.read(pg)).toBe('new');
  });

  test('a missing secret is asked for once a second', async () => {
    const { secrets, manager, advance } = await secretsIn();
    await expect(secrets.read(pg)).rejects.toThrow(SecretError);
    manager.values.pg = 'made';
    await expect(secrets.read(pg)).rejects.toThrow(SecretError);
    advance(1_000);
    expect([await secrets.read(pg), manager.calls]).toEqual(['made', 2]);
  });
});

describe('the check at start', () => {
  test('names every missing secret and its place', async () => {
    const { secrets } = await secretsIn();
    const config = parse(
      file({ password: '{ env: GUARD_TEST_UNSET }', broker: 'auth: { bearer: { token: { secret: t } } }' }),
    );
    await expect(checkSecrets(config, secrets)).rejects.toMatchObject({
      name: 'ConfigError',
      faults: [
        'platforms.cf.credentials[0].password: environment variable GUARD_TEST_UNSET is not set',
        'brokers.pg.auth.bearer.token: secret t does not exist',
      ],
    });
  });

  test('finds two platforms whose logins come out the same', async () => {
    const { secrets } = await secretsIn({ k8s: 'pw' });
    const platform = '\n  k8s: { credentials: { username: cf, password: { secret: k8s } } }';
    await expect(checkSecrets(parse(file({ platform, broker: 'adopters: []' })), secrets)).rejects.toThrow(
      'platforms.k8s.credentials[0] is also a login of platform "cf"',
    );
  });

  test('passes a certificate with its key, and no other', async () => {
    const { cert, key } = issue('client');
    const config = parse(file({ broker: 'tls: { ca: { secret: ca }, cert: { secret: cert }, key: { secret: key } }' }));
    await expect(checkSecrets(config, (await secretsIn({ ca: cert, cert, key })).secrets)).resolves.toBeUndefined();
    const { secrets } = await secretsIn({ ca: 'text', cert, key: issue('other').key });
    await expect(checkSecrets(config, secrets)).rejects.toThrow(
      /tls.ca is not a PEM certificate\n.*tls.key is not the key of "cert"/,
    );
    await expect(checkSecrets(config, (await secretsIn({ ca: cert, cert, key: cert })).secrets)).rejects.toThrow(
      'tls.key is not an unencrypted PEM key',
    );
  });

  test('refuses a token that no header can carry', async () => {
    const config = parse(file({ broker: 'auth: { bearer: { token: { secret: token } } }' }));
    await expect(checkSecrets(config, (await secretsIn({ token: 'a\nb' })).secrets)).rejects.toThrow('a line break');
  });
});
