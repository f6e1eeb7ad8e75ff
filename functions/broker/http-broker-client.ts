import type { Broker } from '../config/config.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Exchange } from '../osb/exchange.ts';
import { areaOf, rootCauseOf } from '../osb/problem.ts';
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
    return waitUntil(hangUpAt, clock, logins.current(broker, server), { kind: 'loginTimedOut' });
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
        // `send` never throws once it has written a byte, so an error here means that the broker got nothing.
        exchange = { kind: 'unsent', problem: problemOf(error) };
      }
      // A certificate that was rotated fails the handshake and brings no 401, so the secrets are read again here too.
      if (exchange.kind === 'unsent' && areaOf(rootCauseOf(exchange.problem)) === 'certificate') logins.forget(broker);
      return exchange;
    },
  };
}
