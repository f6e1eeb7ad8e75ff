import type { Broker } from '../config/config.ts';
import type { Exchange } from '../osb/exchange.ts';

export interface BrokerCall {
  method: 'GET' | 'PUT' | 'PATCH' | 'DELETE';
  /** The segments after `/v2/`, not yet encoded. */
  path: string[];
  /** Not yet encoded. */
  query: [name: string, value: string][];
  /** What is passed on from the platform, under lower-case names. The broker's `apiVersion` overrides its version. */
  headers: Record<string, string>;
  body?: Uint8Array;
  /** Nothing is sent after this time, and a call still open then is hung up. */
  hangUpAt: number;
  maxReplyBytes: number;
}

export interface BrokerClient {
  /** Never throws: whatever goes wrong is reported in the exchange. */
  call(broker: Broker, call: BrokerCall): Promise<Exchange>;
}
