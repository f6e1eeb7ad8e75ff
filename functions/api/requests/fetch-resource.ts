import { servesFetches } from '../../catalog/catalog.ts';
import {
  afterFetched,
  denyAccess,
  denyFetch,
  isOwedCredentials,
  isReady,
  type Refusal,
  type ResourceRecord,
  whoseTurn,
} from '../../lifecycle/index.ts';
import { asCreateReply, hasExpired, hasMalformedCredentials, overlay, tidy } from '../../osb/envelope.ts';
import type { Reply } from '../../osb/reply.ts';
import { contextFor, type Services } from '../../shared/services.ts';
import { snapshotOf, updateRecord } from '../../shared/update-record.ts';
import { KeyMismatchError } from '../../store/key-checks.ts';
import { resourceKey } from '../../store/keys.ts';
import { canonical, type JsonObject, textOf, toText } from '../../support/json.ts';
import { clip } from '../../support/text.ts';
import { reportError } from '../../telemetry/report-error.ts';
import { noteUseOf } from './note-use.ts';
import { passThrough } from './pass-through.ts';
import { callerOf, type ResourceRequest, requestFields } from './request.ts';
import { storedReply } from './stored-reply.ts';

export type Fetched = { refusal: Refusal } | { body: JsonObject } | { reply: Reply };

export async function fetchResource(services: Services, request: ResourceRequest): Promise<Fetched> {
  const read = await services.store.read(request.resource);
  const context = contextFor(services, request.broker, read.record?.planId);
  if (whoseTurn(read, { action: 'fetch' }, context) === 'observe') return { refusal: 'Observed' };
  const caller = callerOf(request);
  if (!denyAccess(read, caller, false) && (await noteUseOf(services, read.record)))
    return fetchResource(services, request);
  const refusal = denyFetch(read, caller);
  if (refusal) return { refusal };

  const record = isReady(read.record) ? read.record : undefined;
  const ids = { serviceId: request.serviceId ?? record?.serviceId, planId: request.planId ?? record?.planId };
  const [reply, stored] = await Promise.all([
    passThrough(services, { ...request, ...ids }, read, 'fetch'),
    record && storedReply(services.vault, record).catch(onlyKeyMismatch),
  ]);
  const fetched =
    reply.status === 200 && reply.json && !hasMalformedCredentials(reply.json) ? tidy(reply.json) : undefined;
  if (!record || !stored) return fetched ? { body: fetched } : { reply };
  if (stored instanceof KeyMismatchError) {
    // A broker that gives credentials only once leaves them out, and the platform would take that for the binding.
    if (fetched && (request.resource.bindingId === undefined || fetched.credentials)) return { body: fetched };
    throw stored;
  }

  const own = await fromRecord(services, request, record, stored, reply);
  const body = own ? overlay(own, fetched ?? {}) : fetched;
  if (!body) return { reply };
  // The platform gets its answer even if the record can't be written.
  await keepFetched(services, record, stored, fetched ?? {}).catch((error: unknown) =>
    reportError(services.telemetry, error, requestFields(request)),
  );
  return { body };
}

function onlyKeyMismatch(error: unknown): KeyMismatchError {
  if (error instanceof KeyMismatchError) return error;
  throw error;
}

/** What the guard may say of a resource from its record, given what the broker has just answered. */
async function fromRecord(
  { catalogs, clock }: Services,
  { broker }: ResourceRequest,
  record: ResourceRecord,
  stored: JsonObject,
  reply: Reply,
): Promise<JsonObject | undefined> {
  if (hasExpired(stored, clock.now())) return undefined;
  if (reply.ownNotFound && !isOwedCredentials(record)) {
    const offering = (await catalogs.stored(broker))?.offerings.get(record.serviceId ?? '');
    // A catalog that depends on query parameters is never stored.
    if (offering ? servesFetches(offering, record) : record.creation?.retrievable) return undefined;
  }
  if (record.bindingId !== undefined) return record.creation && stored;
  return broker.retrievable ? tidy({ service_id: record.serviceId, plan_id: record.planId, ...stored }) : undefined;
}

/** Writes only if the fetch showed something new, and nothing has changed the record since it was read. */
async function keepFetched(
  services: Services,
  seen: ResourceRecord,
  stored: JsonObject,
  fetched: JsonObject,
): Promise<void> {
  const merged = overlay(stored, asCreateReply(fetched));
  const changed = seen.creation !== undefined && canonical(merged) !== canonical(stored);
  const reply = changed ? await services.vault.seal(resourceKey(seen), toText(merged)) : undefined;
  const shown = { reply, planId: textOf(fetched.plan_id) && clip(String(fetched.plan_id), 1024) };
  await updateRecord(
    services,
    seen,
    (record) => (record?.version === seen.version ? afterFetched(record, shown) : record),
    snapshotOf(seen),
  );
}
