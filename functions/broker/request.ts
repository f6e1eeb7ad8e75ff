import type { Broker } from '../config/config.ts';
import type { BrokerCall } from './broker-client.ts';
import { Unsendable } from './problems.ts';
import type { WireRequest } from './transport.ts';

export const COMMON_HEADERS = { accept: 'application/json', 'user-agent': 'osb-guard' };

/** The guard's own login and framing, which no header of a platform may replace. */
const RESERVED = /^(authorization|host|connection|expect|upgrade|te|trailer|(accept|transfer)-encoding|content-.*)$/;
const HEADER_NAME = /^[a-z0-9_.-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\uffff]*$/;

export function wireRequestOf(broker: Broker, call: BrokerCall): WireRequest {
  const server = new URL(broker.url);
  const headers: Record<string, string> = { ...COMMON_HEADERS, ...passedOn(call.headers) };
  if (broker.apiVersion) headers['x-broker-api-version'] = broker.apiVersion;
  if (call.body) headers['content-type'] = 'application/json';
  const { method, body, hangUpAt, maxReplyBytes } = call;
  return { server, method, target: targetOf(server, call), headers, body, hangUpAt, maxReplyBytes };
}

function targetOf(server: URL, { path, query }: BrokerCall): string {
  // Servers resolve `.` and `..` however they are encoded, so an unbind of the id `..` would become a deprovision.
  if (path.some((segment) => /^\.{0,2}$/.test(segment))) throw new Unsendable({ kind: 'idNotValid' });
  const target = `${server.pathname.replace(/\/+$/, '')}/v2/${path.map(encoded).join('/')}`;
  if (query.length === 0) return target;
  return `${target}?${query.map(([name, value]) => `${encoded(name)}=${encoded(value)}`).join('&')}`;
}

/** The trip through UTF-8 replaces lone surrogates, which JSON allows and `encodeURIComponent` throws on. */
export function encoded(text: string): string {
  return encodeURIComponent(Buffer.from(text).toString());
}

/** A header that HTTP cannot carry is left out; otherwise it would block the operation's clean-up too. */
function passedOn(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers)
      .filter(([name, value]) => HEADER_NAME.test(name) && !RESERVED.test(name) && HEADER_VALUE.test(value))
      .map(([name, value]) => [name, /[\u0100-\uffff]/.test(value) ? Buffer.from(value).toString('latin1') : value]),
  );
}
