import { isEmpty, isObject, type Json, type JsonObject } from '../support/json.ts';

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

/** A broker's body as platforms may see it: without its `operation`, and without null, empty or mistyped fields. */
export function tidy(body: JsonObject): JsonObject {
  return filter(body, (key, value) => {
    if (key === 'operation' || TYPES.get(key)?.(value) === false) return undefined;
    if (OPAQUE.has(key)) return value;
    if (TYPES.has(key) && Array.isArray(value)) return unlessEmpty(value.filter(isObject));
    return unlessEmpty(key === 'metadata' && isObject(value) ? tidyMetadata(value) : value);
  });
}

function tidyMetadata(metadata: JsonObject): JsonObject {
  return filter(metadata, (key, value) =>
    METADATA_TYPES.get(key)?.(value) === false ? undefined : unlessEmpty(value),
  );
}

/** What a create's answer may say of an instance. */
export function instanceReply(body: JsonObject): JsonObject {
  return tidy({ dashboard_url: body.dashboard_url, metadata: body.metadata });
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

/** The broker's answer wins, except where it has nothing to say. */
export function overlay(stored: JsonObject, fetched: JsonObject): JsonObject {
  return { ...stored, ...filter(fetched, (key, value) => (isEmpty(value) && key in stored ? undefined : value)) };
}

function unlessEmpty(value: Json | undefined): Json | undefined {
  return isEmpty(value) ? undefined : value;
}

function filter(body: JsonObject, keep: (key: string, value: Json | undefined) => Json | undefined): JsonObject {
  const entries = Object.entries(body).map(([key, value]) => [key, keep(key, value)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
