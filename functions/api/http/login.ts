import { hash, timingSafeEqual } from 'node:crypto';
import type { Login, Platform } from '../../config/config.ts';
import type { Services } from '../../shared/services.ts';
import { HttpError } from './errors.ts';

const digests = new WeakMap<Login, { text: string; digest: Buffer }>();

export async function logIn(services: Services, authorization: string | undefined): Promise<Platform> {
  const encoded = /^basic +(\S+)$/i.exec(authorization ?? '')?.[1];
  if (encoded === undefined) throw new HttpError(401, 'Basic authentication is required.');
  const given = sha256(Buffer.from(encoded, 'base64'));

  const platform = await findPlatform(services, given);
  if (platform) return platform;

  // The platform's password may have been rotated since it was cached, so read the secrets again before refusing.
  for (const { username, password } of services.config.platforms.flatMap(({ credentials }) => credentials)) {
    services.secrets.forget(username);
    services.secrets.forget(password);
  }
  const rotated = await findPlatform(services, given);
  if (!rotated) throw new HttpError(401, 'The user name or password is wrong.');
  return rotated;
}

/** Compares with every login of every platform in constant time, so that timing shows neither a name nor a password. */
async function findPlatform({ config, secrets }: Services, given: Buffer): Promise<Platform | undefined> {
  const checks = await Promise.allSettled(
    config.platforms.flatMap((platform) =>
      platform.credentials.map(async (login) => {
        const text = `${await secrets.read(login.username)}:${await secrets.read(login.password)}`;
        return timingSafeEqual(given, digestOf(login, text)) ? platform : undefined;
      }),
    ),
  );
  for (const check of checks) if (check.status === 'fulfilled' && check.value) return check.value;
  // If a secret could not be read, it may be this caller's. Fail with that error, since a platform may take a 401 as
  // final.
  for (const check of checks) if (check.status === 'rejected') throw check.reason;
  return undefined;
}

function digestOf(login: Login, text: string): Buffer {
  const known = digests.get(login);
  if (known?.text === text) return known.digest;
  const digest = sha256(text);
  digests.set(login, { text, digest });
  return digest;
}

function sha256(value: string | Buffer): Buffer {
  return hash('sha256', value, 'buffer');
}
