import fc from 'fast-check';
import type { Fault } from '../../harness/index.ts';
import { bodyLike, json, objectWith } from './requests.ts';
import { type Value, value } from './values.ts';

const FIELDS = [
  ...['error', 'description', 'message', 'operation', 'instance_usable', 'update_repeatable', 'state'],
  ...['dashboard_url', 'credentials', 'syslog_drain_url', 'route_service_url', 'volume_mounts', 'endpoints'],
  ...['service_id', 'plan_id', 'parameters', 'maintenance_info', 'metadata', '__proto__', 'toString', 'toJSON'],
];

const usual = fc.oneof(
  fc.constantFrom('succeeded', 'failed', 'In_Progress').map((state): [string, Value] => ['state', state]),
  fc.constantFrom('ConcurrencyError', 'AsyncRequired').map((error): [string, Value] => ['error', error]),
  fc.tuple(fc.constant('metadata'), objectWith(['labels', 'attributes', 'expires_at', 'renew_before'])),
  fc.tuple(fc.constantFrom('volume_mounts', 'endpoints'), fc.array(value, { maxLength: 2 })),
);

const envelope = fc.tuple(usual, objectWith(FIELDS)).map(([entry, others]) => new Map([entry, ...others]));

const listOf = (item: fc.Arbitrary<Value>) => fc.array(fc.oneof(item, item, item, value), { maxLength: 2 });
const plans = listOf(objectWith(['id', 'id', 'maximum_polling_duration']));
const service = fc
  .tuple(plans, objectWith(['id', 'id', 'plans', 'bindings_retrievable']))
  .map(([list, others]) => new Map([['plans', list], ...others]));
const catalog = listOf(service).map((services) => new Map([['services', services]]));

const status = fc.oneof(
  fc.constantFrom(200, 200, 200, 201, 202),
  fc.constantFrom(200, 200, 204, 302, 304, 400, 401, 403, 404, 409, 410, 422, 429, 500, 502),
  fc.integer({ min: 200, max: 999 }),
);

function replyOf(body: fc.Arbitrary<Value>, waits: string[], statuses = status): fc.Arbitrary<Fault> {
  const headers = fc.record(
    {
      'content-type': fc.constantFrom('application/json', 'text/html; charset=utf-16', ''),
      'retry-after': fc.constantFrom('0', '-1', '0.01', 'soon', 'Thu, 01 Jan 1970 00:00:00 GMT', ...waits),
    },
    { requiredKeys: [] },
  );
  return fc.record({ status: statuses, headers, text: bodyLike(json(body)) });
}

export const reply = replyOf(envelope, ['86400', '9'.repeat(30), '9'.repeat(400)]);
/** The guard obeys `Retry-After`, so a test that waits for the end can't have a long one. */
export const replyWithoutLongWait = replyOf(envelope, []);
export const catalogReply = replyOf(catalog, [], fc.oneof(fc.constant(200), status));
