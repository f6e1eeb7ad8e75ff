import { LIMITS } from '../../config/limits.ts';
import {
  denyAccess,
  denyFetch,
  isReady,
  type Refusal,
  type ResourceRecord,
  type Sealed,
} from '../../lifecycle/index.ts';
import { hasMalformedCredentials, overlay, tidy } from '../../osb/envelope.ts';
import type { Reply } from '../../osb/reply.ts';
import type { Services } from '../../shared/services.ts';
import { KeyMismatchError } from '../../store/key-checks.ts';
import { resourceKey } from '../../store/keys.ts';
import { type JsonObject, parseObject } from '../../support/json.ts';
import { noteUseOf } from './note-use.ts';
import { passThrough } from './pass-through.ts';
import { callerOf, type ResourceRequest } from './request.ts';

export type Fetched = { refusal: Refusal } | { body: JsonObject } | { reply: Reply };

export async function fetchResource(services: Services, request: ResourceRequest): Promise<Fetched> {
  const read = await services.store.read(request.resource);
  const caller = callerOf(request);
  if (!denyAccess(read, caller, false) && (await noteUseOf(services, read.record)))
    return fetchResource(services, request);
  const refusal = denyFetch(read, caller);
  if (refusal) return { refusal };

  const record = isReady(read.record) ? read.record : undefined;
  const ids = { serviceId: request.serviceId ?? record?.serviceId, planId: request.planId ?? record?.planId };
  const [reply, stored] = await Promise.all([
    passThrough(services, { ...request, ...ids }, read, 'fetch'),
    record && storedReply(services, record, request.broker.retrievable).catch(onlyKeyMismatch),
  ]);
  const fetched =
    reply.status === 200 && reply.json && !hasMalformedCredentials(reply.json) ? tidy(reply.json) : undefined;
  if (stored instanceof KeyMismatchError) {
    // A broker that gives credentials only once leaves them out, and the platform would take that for the binding.
    if (fetched && (request.resource.bindingId === undefined || fetched.credentials)) return { body: fetched };
    throw stored;
  }
  if (stored) return { body: overlay(stored, fetched ?? {}) };
  return fetched ? { body: fetched } : { reply };
}

function onlyKeyMismatch(error: unknown): KeyMismatchError {
  if (error instanceof KeyMismatchError) return error;
  throw error;
}

/** What the guard can say of a resource without its broker. */
async function storedReply(
  { vault }: Services,
  record: ResourceRecord,
  retrievable: boolean,
): Promise<JsonObject | undefined> {
  const { creation } = record;
  const open = async (sealed: Sealed | undefined): Promise<JsonObject> =>
    parseObject((await vault.openText(resourceKey(record), sealed)) ?? '{}', LIMITS.replyDepth) ?? {};
  if (record.bindingId !== undefined) return creation && open(creation.reply);
  if (!retrievable) return undefined;
  const replies = { ...(await open(creation?.reply)), ...(await open(creation?.updateReply)) };
  return tidy({ service_id: record.serviceId, plan_id: record.planId, ...replies });
}
