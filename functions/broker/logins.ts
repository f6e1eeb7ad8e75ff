import type { Broker } from '../config/config.ts';
import { secretRefsOfBroker } from '../config/secret-refs.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Clock } from '../support/clock.ts';
import { basic, bearer, readBrokerSecret } from './authorization.ts';
import { createTokens } from './oauth2.ts';
import { createAgentSource } from './tls.ts';
import type { Agents } from './transport.ts';

/** All that tells a broker who is calling: a header, and agents that may hold a client certificate. */
export interface BrokerLogin {
  authorization: string | undefined;
  agents: Agents;
}

export interface Logins {
  current(broker: Broker, server: URL): Promise<BrokerLogin>;
  /** Makes `current` read the broker's secrets again, and replace the token if it is the refused one. */
  forget(broker: Broker, refused?: BrokerLogin): void;
}

export function createLogins(secrets: Secrets, clock: Clock, ciphers?: string): Logins {
  const agentsFor = createAgentSource(secrets, ciphers);
  const tokens = createTokens({ secrets, agentsFor, clock });

  async function authorizationFor(broker: Broker): Promise<string | undefined> {
    const { auth } = broker;
    if (!auth) return undefined;
    if ('oauth2' in auth) return tokens.authorization(broker, auth.oauth2);
    if ('bearer' in auth) return bearer(await readBrokerSecret(secrets, auth.bearer.token));
    const { username, password } = auth.basic;
    return basic(...(await Promise.all([readBrokerSecret(secrets, username), readBrokerSecret(secrets, password)])));
  }

  return {
    async current(broker, server) {
      const [authorization, agents] = await Promise.all([
        authorizationFor(broker),
        agentsFor(broker, server, 'broker'),
      ]);
      return { authorization, agents };
    },
    forget(broker, refused) {
      for (const { ref } of secretRefsOfBroker(broker)) secrets.forget(ref);
      tokens.forget(broker, refused?.authorization);
    },
  };
}
