import type { Broker, BrokerAuth, Platform } from '../functions/config/config.ts';
import type { Context } from './context.ts';
import type { Path } from './faults.ts';
import { checkNames, checkReference, checkStoredNames } from './names.ts';
import { DEFAULT_POLICY, overridden } from './policy.ts';
import { confidential, shippable, username } from './refs.ts';
import type { WrittenBroker, WrittenFile } from './schema.ts';

const DEFAULT_CAPACITY = { ownCalls: 4, ownJobs: 20 };

export function brokersOf(file: WrittenFile, platforms: Platform[], context: Context): Broker[] {
  const { faults } = context;
  checkNames('broker', Object.keys(file.brokers), faults);
  checkStoredNames(file.brokers, faults);
  const defaults = overridden(DEFAULT_POLICY, file.policy, ['policy'], faults);

  return Object.entries(file.brokers).map(([name, written]): Broker => {
    const path = ['brokers', name];
    const policy = overridden(defaults, written.policy, [...path, 'policy'], faults);
    const auth = written.auth && authOf(written.auth, [...path, 'auth'], context);
    checkEncrypted(written, path, context);
    return {
      name,
      ...(written.storedAs && { storedAs: written.storedAs }),
      url: written.url,
      ...(auth && { auth }),
      ...(written.tls && { tls: tlsOf(written.tls, [...path, 'tls'], context) }),
      ...(written.apiVersion && { apiVersion: written.apiVersion }),
      ...(written.mode && { mode: written.mode }),
      retrievable: written.retrievable ?? false,
      adopters: adoptersOf(name, written, platforms, context),
      ...(written.extraRoutes && { extraRoutes: [...new Set(written.extraRoutes)] }),
      capacity: {
        ...(written.capacity?.operations && { operations: written.capacity.operations }),
        ownCalls: written.capacity?.ownCalls ?? DEFAULT_CAPACITY.ownCalls,
        ownJobs: written.capacity?.ownJobs ?? DEFAULT_CAPACITY.ownJobs,
      },
      policy,
      plans: Object.entries(written.plans ?? {}).map(([id, plan]) => ({
        id,
        policy: overridden(policy, plan, [...path, 'plans', id], faults),
      })),
    };
  });
}

function authOf(written: NonNullable<WrittenBroker['auth']>, path: Path, context: Context): BrokerAuth | undefined {
  const { basic, bearer, oauth2 } = written;
  if ([basic, bearer, oauth2].filter(Boolean).length !== 1) {
    context.faults.at(path, 'needs exactly one of basic, bearer and oauth2');
  }
  if (basic) {
    return {
      basic: {
        username: username(basic.username, [...path, 'basic', 'username'], context),
        password: confidential(basic.password, [...path, 'basic', 'password'], context),
      },
    };
  }
  if (bearer) return { bearer: { token: confidential(bearer.token, [...path, 'bearer', 'token'], context) } };
  if (!oauth2) return undefined;
  return {
    oauth2: {
      tokenUrl: oauth2.tokenUrl,
      clientId: shippable(oauth2.clientId, [...path, 'oauth2', 'clientId'], context),
      clientSecret: confidential(oauth2.clientSecret, [...path, 'oauth2', 'clientSecret'], context),
      ...(oauth2.scope && { scope: oauth2.scope.join(' ') }),
    },
  };
}

function tlsOf({ ca, cert, key }: NonNullable<WrittenBroker['tls']>, path: Path, context: Context): Broker['tls'] {
  if (cert && !key) context.faults.at([...path, 'cert'], 'needs its private key as "key"');
  if (key && !cert) context.faults.at([...path, 'key'], 'needs its certificate as "cert"');
  for (const [name, ref] of Object.entries({ ca, cert, key })) {
    if (ref && 'literal' in ref && !ref.literal.includes('-----BEGIN ')) {
      context.faults.at([...path, name], 'is not PEM text; to name a file, write { file: PATH }');
    }
  }
  return {
    ...(ca && { ca: shippable(ca, [...path, 'ca'], context) }),
    ...(cert && { cert: shippable(cert, [...path, 'cert'], context) }),
    ...(key && { key: confidential(key, [...path, 'key'], context) }),
  };
}

function checkEncrypted({ url, auth, allowHttp }: WrittenBroker, path: Path, { target, faults }: Context): void {
  if (target !== 'deployment' || allowHttp) return;
  const predicate = 'is http:, which sends logins unencrypted; use https:, or set "allowHttp: true" on the broker';
  if (/^http:/i.test(url)) faults.at([...path, 'url'], predicate);
  if (/^http:/i.test(auth?.oauth2?.tokenUrl ?? '')) faults.at([...path, 'auth', 'oauth2', 'tokenUrl'], predicate);
}

function adoptersOf(broker: string, { adopters }: WrittenBroker, platforms: Platform[], { faults }: Context): string[] {
  const path = ['brokers', broker, 'adopters'];
  const users = platforms.filter(({ brokers }) => brokers.includes(broker)).map(({ name }) => name);
  if (!adopters) {
    if (users.length > 1) {
      faults.at(
        path,
        `is missing: list which of ${users.join(', ')} may adopt instances older than the guard, or write []`,
      );
    }
    return users;
  }
  const known = platforms.map(({ name }) => name);
  for (const [index, name] of adopters.entries()) {
    if (checkReference('platform', name, known, [...path, index], faults) && !users.includes(name)) {
      faults.at([...path, index], `names "${name}", which may not use this broker: its "brokers" list leaves it out`);
    }
  }
  return [...new Set(adopters)];
}
