import { parseObject, textOf } from '../../support/json.ts';
import { clip } from '../../support/text.ts';
import type { AppContext } from './context.ts';
import { HttpError } from './errors.ts';

export const REQUEST_IDENTITY = 'x-broker-api-request-identity';

const API_VERSION = 'x-broker-api-version';
const ORIGINATING_IDENTITY = 'x-broker-api-originating-identity';

const PASSED_ON = [
  API_VERSION,
  ORIGINATING_IDENTITY,
  REQUEST_IDENTITY,
  'x-api-info-location',
  'traceparent',
  'tracestate',
  'baggage',
  'b3',
  'x-b3-traceid',
  'x-b3-spanid',
  'x-b3-parentspanid',
  'x-b3-sampled',
  'x-b3-flags',
  'uber-trace-id',
  'x-amzn-trace-id',
  'x-cloud-trace-context',
  'x-correlation-id',
  'x-correlationid',
  'x-request-id',
  'x-vcap-request-id',
];

export function requireApiVersion(c: AppContext): void {
  const version = c.req.header(API_VERSION);
  if (version === undefined) throw new HttpError(412, 'The header X-Broker-API-Version is required.');
  if (!/^2\.\d+$/.test(version)) throw new HttpError(412, 'X-Broker-API-Version must be 2.x, such as 2.17.');
}

export function passedOn(c: AppContext): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of PASSED_ON) {
    const value = c.req.header(name);
    if (value) headers[name] = value;
  }
  return headers;
}

export function requestIdentityOf(c: AppContext): string | undefined {
  const identity = c.req.header(REQUEST_IDENTITY);
  return identity ? clip(identity, 255) : undefined;
}

/** The header is a platform's name and base64 JSON: `user_id` from Cloud Foundry, `uid` or `username` from Kubernetes. */
export function userOf(c: AppContext): { userId?: string; userName?: string } {
  const encoded = c.req.header(ORIGINATING_IDENTITY)?.split(/\s+/)[1];
  const user = encoded === undefined ? undefined : parseObject(Buffer.from(encoded, 'base64').toString(), 8);
  const name = textOf(user?.username) ?? textOf(user?.user_name);
  const id = textOf(user?.user_id) ?? textOf(user?.uid) ?? name;
  return { userId: id && clip(id, 255), userName: name && clip(name, 255) };
}
