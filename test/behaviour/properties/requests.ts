import fc from 'fast-check';
import { PLAN_ID, SERVICE_ID } from '../../harness/index.ts';
import { AWKWARD, choices, chooser, spell, type Value, value } from './values.ts';

const mostly = <T>(usual: fc.Arbitrary<T>, odd: fc.Arbitrary<T>, weight = 6) =>
  fc.oneof({ arbitrary: usual, weight }, { arbitrary: odd, weight: 1 });

/** What an HTTP client can put in a request line or a header. */
const bytesFrom = (min: number) =>
  fc.string({ unit: fc.integer({ min, max: 0xff }).map((code) => String.fromCharCode(code === 0x7f ? 0x25 : code)) });

const encoded = (given: string) => encodeURIComponent(Buffer.from(given).toString());

const segment = fc.oneof(
  fc.constantFrom('db', 'DB', 'key', 'last_operation', 'service_bindings', 'v2', 'catalog', 'instance', 'pause'),
  fc.constantFrom('.', '..', '%2e%2E', '%', '%2', '%ff', '%ed%a0%80', '%00', 'a%2fb', '\\', '*', ':id', '#', ';x', ''),
  fc.constantFrom(...AWKWARD).map(encoded),
  fc.string({ unit: 'binary', maxLength: 90, size: 'max' }).map(encoded),
  bytesFrom(0x21),
);

const path = mostly(
  fc
    .tuple(segment, fc.option(segment, { freq: 2 }), fc.constantFrom('', '', '', '/', '/last_operation'))
    .map(([id, key, end]) => `/v2/service_instances/${id}${key === null ? '' : `/service_bindings/${key}`}${end}`),
  fc.array(segment, { maxLength: 7 }).map((segments) => `/${segments.join('/')}`),
);

const query = fc
  .tuple(
    mostly(fc.constant(`service_id=${SERVICE_ID}&plan_id=${PLAN_ID}`), fc.constant('')),
    fc.array(fc.tuple(fc.oneof(fc.constantFrom('accepts_incomplete', 'operation', 'plan_id'), segment), segment), {
      maxLength: 2,
    }),
  )
  .map(([ids, more]) => [ids, ...more.map((pair) => pair.join('='))].join('&'));

export const json = (given: fc.Arbitrary<Value>) =>
  fc.tuple(given, chooser).map(([each, seed]) => spell(each, choices(seed)));

/** An object that has some of these fields, with any value. */
export const objectWith = (names: string[], usual: Record<string, Value> = {}) =>
  fc
    .array(fc.tuple(fc.constantFrom(...names), value), { maxLength: 4 })
    .map((entries) => new Map([...Object.entries(usual), ...entries]));

/** Mostly the given texts, and else any JSON, one cut short, or no text at all. */
export const bodyLike = (texts: fc.Arbitrary<string>) =>
  mostly<string | Uint8Array>(
    texts,
    fc.oneof(
      json(value),
      fc.tuple(texts, fc.nat(40)).map(([whole, length]) => whole.slice(0, length)),
      fc.uint8Array(),
      fc.constantFrom('', ' ', '\ufeff{}', '<html></html>'),
    ),
    4,
  );

const FIELDS = ['plan_id', 'parameters', 'context', 'previous_values', 'maintenance_info', 'organization_guid'];
const body = objectWith([...FIELDS, 'bind_resource', 'predecessor_binding_id', '__proto__', 'toString'], {
  service_id: SERVICE_ID,
  plan_id: PLAN_ID,
});

const identity = json(objectWith(['user_id', 'uid', 'username'])).map(
  (user) => `cloudfoundry ${Buffer.from(user).toString('base64')}`,
);

const PASSED_ON = ['x-broker-api-request-identity', 'x-broker-api-originating-identity', 'traceparent'];
const headers = fc.dictionary(
  mostly(
    fc.constantFrom(...PASSED_ON, 'content-type', 'content-encoding', 'accept', 'x-api-info-location'),
    fc.constantFrom('authorization', 'x-broker-api-version', 'host', 'expect'),
  ),
  fc.oneof(bytesFrom(0x20), identity, fc.constantFrom('Basic', 'Basic Og==', '2.', '3.0')),
  { maxKeys: 3 },
);

/** Most get past the login and the router, since that is where the code is. */
export const request = fc.record({
  method: mostly(fc.constantFrom('GET', 'GET', 'PUT', 'PATCH', 'DELETE'), fc.constantFrom('POST', 'OPTIONS', 'TRACE')),
  target: fc.tuple(path, query).map((parts) => parts.join('?')),
  headers,
  text: bodyLike(json(body)),
});
