import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { createSecureContext, DEFAULT_CIPHERS, rootCertificates, type SecureContext } from 'node:tls';
import type { Broker } from '../config/config.ts';
import type { Secrets } from '../config/secrets.ts';
import { readBrokerSecret } from './authorization.ts';
import { Unsendable } from './problems.ts';
import type { Agents } from './transport.ts';

/** Idle connections close before the 5 s after which many servers close them. */
const POOLED = { keepAlive: true, timeout: 4_000 };

/** What Node 24 asks of certificates, as on Lambda. Node 20 would take an RSA key of 1,024 bits. */
export const AS_ON_LAMBDA = `${DEFAULT_CIPHERS}:@SECLEVEL=2`;

export type Peer = 'broker' | 'token endpoint';

/** The agents for one of a broker's servers, with its private CA and client certificate as they are now. */
export type AgentSource = (broker: Broker, server: URL, peer: Peer) => Promise<Agents>;

export function createAgentSource(secrets: Secrets, ciphers?: string): AgentSource {
  const plain: Agents = { fresh: new HttpAgent(), pooled: new HttpAgent(POOLED) };
  // Never shared between brokers: a kept connection or a resumed session carries its client certificate with it.
  const secure = new Map<string, { material: string; agents: Agents }>();

  return async ({ name, tls }, server, peer) => {
    if (server.protocol !== 'https:') return plain;
    const [ca, cert, key] = await Promise.all(
      [tls?.ca, tls?.cert, tls?.key].map((ref) => ref && readBrokerSecret(secrets, ref)),
    );

    const id = `${peer} ${name}`;
    const material = [ca, cert, key].join('\0');
    const known = secure.get(id);
    if (known?.material === material) return known.agents;

    const options = { secureContext: secureContextOf(peer, { ca, cert, key, ciphers }), rejectUnauthorized: true };
    const agents = { fresh: new HttpsAgent(options), pooled: new HttpsAgent({ ...options, ...POOLED }) };
    secure.set(id, { material, agents });
    return agents;
  };
}

function secureContextOf(
  peer: Peer,
  { ca, ...rest }: Partial<Record<'ca' | 'cert' | 'key' | 'ciphers', string>>,
): SecureContext {
  // A private broker may take its tokens from a public identity provider.
  const trusted = ca && peer === 'token endpoint' ? [ca, ...rootCertificates] : ca;
  try {
    // Operators often hold only the intermediate CA that signed the broker's certificate.
    return createSecureContext({ ca: trusted, ...rest, allowPartialTrustChain: ca !== undefined });
  } catch {
    throw new Unsendable({ kind: 'clientCertificateNotValid' });
  }
}
