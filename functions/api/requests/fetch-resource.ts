import { servesFetches } from '../../catalog/catalog.ts';
import {
  afterFetchDenied,
  afterFetched,
  denyAccess,
  denyFetch,
  isOwedCredentials,
  isReady,
  noteUse,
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

/** `note` says what the request shows of its platform: less, if the fetch only checks a repeated PUT. */
export async function fetchResource(
  services: Services,
  request: ResourceRequest,
  note: typeof noteUse = noteUse,
): Promise<Fetched> {
  const read = await services.store.read(request.resource);
  const context = contextFor(services, request.broker, read.record?.planId);
  if (whoseTurn(read, { action: 'fetch' }, context) === 'observe') return { refusal: 'Observed' };
  const caller = callerOf(request);
  if (!denyAccess(read, caller, false) && (await noteUseOf(services, read.record, note)))
    return fetchResource(services, request, note);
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
  const offered = await isOffered(services, request, record);
  // The record speaks only where the broker can't: it offers no fetch, or gave the credentials once, to the guard.
  const standsIn = reply.status !== 403 && (!offered || isOwedCredentials(record));
  if (stored instanceof KeyMismatchError) {
    if (standsIn && !fetched?.credentials && (!fetched || record.bindingId !== undefined)) throw stored;
    return fetched ? { body: fetched } : { reply };
  }

  const own = standsIn && !hasExpired(stored, services.clock.now()) ? fromRecord(request, record, stored) : undefined;
  const body = own ? overlay(own, fetched ?? {}) : fetched;
  const denied = reply.ownNotFound || reply.status === 410 || (reply.status === 403 && record.bindingId !== undefined);
  const rule = body
    ? await keepingFetched(services, record, stored, fetched ?? {})
    : offered && denied && afterFetchDenied;
  // The platform gets its answer even if the record can't be written.
  if (rule)
    await writeIfUnchanged(services, record, rule).catch((error: unknown) =>
      reportError(services.telemetry, error, requestFields(request)),
    );
  return body ? { body } : { reply };
}

function onlyKeyMismatch(error: unknown): KeyMismatchError {
  if (error instanceof KeyMismatchError) return error;
  throw error;
}

/** A catalog that depends on query parameters is never stored, so then only the create has seen it. */
async function isOffered(
  { catalogs }: Services,
  { broker }: ResourceRequest,
  record: ResourceRecord,
): Promise<boolean> {
  const offering = (await catalogs.stored(broker))?.offerings.get(record.serviceId ?? '');
  return offering ? servesFetches(offering, record) : record.creation?.retrievable === true;
}

function fromRecord({ broker }: ResourceRequest, record: ResourceRecord, stored: JsonObject): JsonObject | undefined {
  if (record.bindingId !== undefined) return record.creation?.fingerprint === undefined ? undefined : stored;
  return broker.retrievable ? tidy({ service_id: record.serviceId, plan_id: record.planId, ...stored }) : undefined;
}

type Rule = (record: ResourceRecord) => ResourceRecord;

/** The rule changes the record only if the fetch showed something new. */
async function keepingFetched(
  { vault }: Services,
  seen: ResourceRecord,
  stored: JsonObject,
  fetched: JsonObject,
): Promise<Rule> {
  const merged = overlay(stored, asCreateReply(fetched));
  const changed = seen.creation?.fingerprint !== undefined && canonical(merged) !== canonical(stored);
  const reply = changed ? await vault.seal(resourceKey(seen), toText(merged)) : undefined;
  const planId = textOf(fetched.plan_id) && clip(String(fetched.plan_id), 1024);
  return (record) => afterFetched(record, { reply, planId });
}

async function writeIfUnchanged(services: Services, seen: ResourceRecord, rule: Rule): Promise<void> {
  await updateRecord(
    services,
    seen,
    (record) => (record?.version === seen.version ? rule(record) : record),
    snapshotOf(seen),
  );
}
