import { isEmpty, isObject, type Json, type JsonObject, objectOf, textOf } from '../support/json.ts';

const isText = (value: Json | undefined): boolean => typeof value === 'string';
const isFlag = (value: Json | undefined): boolean => typeof value === 'boolean';

/** The type that the spec gives each field of a response. Strict platforms fail on any other. */
const TYPES = new Map<string, (value: Json | undefined) => boolean>([
  ['dashboard_url', isText],
  ['syslog_drain_url', isText],
  ['route_service_url', isText],
  ['service_id', isText],
  ['plan_id', isText],
  ['error', isText],
  ['description', isText],
  ['instance_usable', isFlag],
  ['update_repeatable', isFlag],
  ['credentials', isObject],
  ['parameters', isObject],
  ['metadata', isObject],
  ['maintenance_info', isObject],
  ['volume_mounts', Array.isArray],
  ['endpoints', Array.isArray],
]);

const METADATA_TYPES = new Map<string, (value: Json | undefined) => boolean>([
  ['labels', isObject],
  ['attributes', isObject],
  ['expires_at', isText],
  ['renew_before', isText],
]);

/** These hold users' data, in which a null may mean something. */
const OPAQUE = new Set(['credentials', 'parameters']);

/**
 * A broker's body as platforms may see it: without its `operation`, without nulls, and without those fields of the spec
 * that are empty or mistyped. Empty `labels` or `attributes` stay, since they clear the ones that the platform has.
 */
export function tidy(body: JsonObject): JsonObject {
  return filter(body, (key, value) => {
    if (key === 'operation' || TYPES.get(key)?.(value) === false) return undefined;
    if (OPAQUE.has(key) || !TYPES.has(key)) return value ?? undefined;
    if (Array.isArray(value)) return unlessEmpty(value.filter(isObject));
    return unlessEmpty(key === 'metadata' && isObject(value) ? tidyMetadata(value) : value);
  });
}

function tidyMetadata(metadata: JsonObject): JsonObject {
  return filter(metadata, (key, value) =>
    METADATA_TYPES.get(key)?.(value) === false || value === '' ? undefined : (value ?? undefined),
  );
}

/** Whatever a broker says beyond the spec. `message` is where some put their description. */
export function unknownFields(body: JsonObject = {}): JsonObject {
  return filter(tidy(body), (key, value) =>
    TYPES.has(key) || key === 'state' || key === 'message' ? undefined : value,
  );
}

/** What a 202 may say of an instance. */
export function asAcceptedReply(body: JsonObject): JsonObject {
  return { ...tidy({ dashboard_url: body.dashboard_url, metadata: body.metadata }), ...unknownFields(body) };
}

/** What a fetch showed, without the fields that only repeat the request. */
export function asCreateReply({
  service_id,
  plan_id,
  parameters,
  maintenance_info,
  ...others
}: JsonObject): JsonObject {
  return tidy(others);
}

export function hasExpired({ metadata }: JsonObject, now: number): boolean {
  return Date.parse(textOf(objectOf(metadata).expires_at) ?? '') <= now;
}

export function hasPayload(binding: JsonObject): boolean {
  return ['credentials', 'syslog_drain_url', 'route_service_url', 'volume_mounts'].some(
    (key) => !isEmpty(binding[key]),
  );
}

/** Dropping such credentials would hand an app a binding that can't work. */
export function hasMalformedCredentials({ credentials }: JsonObject): boolean {
  return !isEmpty(credentials) && !isObject(credentials);
}

/** What the broker said later wins, field by field, also within `metadata`. Empty credentials say nothing. */
export function overlay(stored: JsonObject, later: JsonObject): JsonObject {
  const said = filter(later, (key, value) =>
    key === 'credentials' && isEmpty(value) && key in stored ? undefined : value,
  );
  const both = isObject(stored.metadata) && isObject(later.metadata);
  return {
    ...stored,
    ...said,
    ...(both && { metadata: { ...objectOf(stored.metadata), ...objectOf(later.metadata) } }),
  };
}

function unlessEmpty(value: Json | undefined): Json | undefined {
  return isEmpty(value) ? undefined : value;
}

function filter(body: JsonObject, keep: (key: string, value: Json | undefined) => Json | undefined): JsonObject {
  const entries = Object.entries(body).map(([key, value]) => [key, keep(key, value)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
