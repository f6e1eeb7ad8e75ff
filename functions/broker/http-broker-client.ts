import type { Broker } from '../config/config.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Exchange } from '../osb/exchange.ts';
import type { Clock } from '../support/clock.ts';
import type { BrokerClient } from './broker-client.ts';
import { waitUntil } from './deadline.ts';
import { type BrokerLogin, createLogins } from './logins.ts';
import { problemOf } from './problems.ts';
import { wireRequestOf } from './request.ts';
import { send, type WireRequest } from './transport.ts';

export function createBrokerClient(secrets: Secrets, clock: Clock): BrokerClient {
  const logins = createLogins(secrets, clock);

  function logIn(broker: Broker, { server, hangUpAt }: WireRequest): Promise<BrokerLogin> {
    return waitUntil(hangUpAt, clock, logins.current(broker, server), 'login timed out');
  }

  function sendAs({ authorization, agents }: BrokerLogin, request: WireRequest): Promise<Exchange> {
    const headers = authorization ? { ...request.headers, authorization } : request.headers;
    return send({ ...request, headers }, agents, clock);
  }

  async function exchangeWith(broker: Broker, request: WireRequest): Promise<Exchange> {
    const login = await logIn(broker, request);
    const exchange = await sendAs(login, request);
    if (exchange.kind !== 'answered' || exchange.status !== 401) return exchange;

    // A 401 means that nothing was applied, so even a changing call may go again.
    logins.forget(broker, login);
    const renewed = await logIn(broker, request).catch(() => login);
    const same = renewed.authorization === login.authorization && renewed.agents === login.agents;
    return same ? exchange : sendAs(renewed, request);
  }

  return {
    async call(broker, call) {
      let exchange: Exchange;
      try {
        exchange = await exchangeWith(broker, wireRequestOf(broker, call));
      } catch (error) {
        // `send` reports what follows its first byte, so whatever is thrown came before it.
        exchange = { kind: 'unsent', problem: problemOf(error) };
      }
      // A rotated certificate shows in the handshake, not as a 401.
      if (exchange.kind === 'unsent' && exchange.problem.includes('certificate')) logins.forget(broker);
      return exchange;
    },
  };
}
