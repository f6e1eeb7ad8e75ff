import { servesFetches } from '../../catalog/catalog.ts';
import { isPatient } from '../../config/config.ts';
import {
  isKnown,
  isReady,
  type NewOperation,
  newOperationId,
  precautionsFor,
  type Records,
  type Refusal,
  type ResourceRecord,
} from '../../lifecycle/index.ts';
import { locationOf } from '../../osb/location.ts';
import { comparableRequest } from '../../osb/same-request.ts';
import { type Forwarded, openForwarded } from '../../shared/broker-calls.ts';
import type { Services } from '../../shared/services.ts';
import { resourceKey } from '../../store/keys.ts';
import { objectOf, textOf, toText } from '../../support/json.ts';
import { clip } from '../../support/text.ts';
import { checkPlan } from './plan-check.ts';
import { type ChangeRequest, callerOf } from './request.ts';
import { storedReply } from './stored-reply.ts';

/** Works out a new operation from its request, the records and the catalog, unless its plan is not to be had. */
export async function newOperation(
  services: Services,
  request: ChangeRequest,
  records: Records,
): Promise<NewOperation | Refusal> {
  const { kind, resource, platform, broker, body, acceptsIncomplete } = request;
  const record = isKnown(records.record) ? records.record : undefined;
  const instance = isKnown(records.instance) ? records.instance : undefined;
  const bind = kind === 'create' && resource.bindingId !== undefined;
  const oldPlanId = record?.planId ?? textOf(objectOf(body?.json.previous_values).plan_id);
  const { serviceId, planId } = await idsOf(services, request, instance);

  const offering = await checkPlan(services, request, record, serviceId);
  if (typeof offering === 'string') return offering;

  const retrievable = servesFetches(offering, resource);
  // With no catalog to say otherwise, a fetch may show a resource that is older than the guard.
  const mayFetch = retrievable || !offering;
  const pollable = !bind || retrievable || broker.retrievable;
  // A catalog that is fetched with query parameters is never stored, so only the create has seen it.
  const created = record?.creation?.planId === (planId ?? oldPlanId) ? record?.creation : undefined;
  const plan = offering?.plans.get(planId ?? oldPlanId ?? '') ?? created;
  const key = resourceKey(resource);
  const { vault } = services;
  const generation = await services.tableGeneration();
  return {
    resource,
    platform: platform.name,
    around: { instance, namesakes: records.namesakes, generation },
    location: kind === 'delete' ? undefined : locationOf(body?.json ?? {}, record?.location ?? instance?.location),
    forwarded: await vault.seal(key, JSON.stringify(await forwardedFor(services, request, record))),
    mergedReply:
      kind === 'update' && record?.creation?.updateReply
        ? await vault.seal(key, toText(await storedReply(vault, record)))
        : undefined,
    operation: {
      id: newOperationId(services.clock.newId()),
      kind,
      userId: request.userId,
      userName: request.userName,
      requestIdentity: request.requestIdentity,
      fingerprint: body && (await vault.fingerprint(key, comparableRequest(kind, body.json))),
      request: body && (await vault.seal(key, body.bytes)),
      acceptsIncomplete,
      pollable,
      retrievable,
      told: {
        is: 'nothing',
        answerBy: acceptsIncomplete && pollable ? undefined : request.receivedAt + platform.answerWithinMs,
      },
      serviceId,
      planId: kind === 'update' ? (oldPlanId ?? planId) : planId,
      newPlanId: kind === 'update' ? planId : undefined,
      platformKind: platform.kind,
      maximumPollingMs: isPatient(platform.kind) ? undefined : plan?.maximumPollingMs,
      precautions: precautionsFor({ record, instance, namesakes: records.namesakes }, callerOf(request), {
        create: kind === 'create',
        mayFetch,
        generation,
      }),
    },
  };
}

/** What a failed create left may be found only with that create's query, such as `?region=eu`. */
async function forwardedFor(
  services: Services,
  { kind, forwarded }: ChangeRequest,
  record: ResourceRecord | undefined,
): Promise<Forwarded> {
  if (kind !== 'delete' || !record?.forwarded || !record.creation || isReady(record)) return forwarded;
  const { query } = await openForwarded(services, record);
  const missing = query.filter(([name]) => !forwarded.query.some(([given]) => given === name));
  return { ...forwarded, query: [...forwarded.query, ...missing] };
}

/** A rotation names only its predecessor, yet polls and clean-up need the ids. */
async function idsOf(
  { store }: Services,
  request: ChangeRequest,
  instance: ResourceRecord | undefined,
): Promise<{ serviceId?: string; planId?: string }> {
  const predecessor = textOf(request.body?.json.predecessor_binding_id);
  if (request.resource.bindingId === undefined || predecessor === undefined) return request;
  const source = instance?.planId
    ? instance
    : (await store.read({ ...request.resource, bindingId: clip(predecessor, 255) })).record;
  return { serviceId: request.serviceId ?? source?.serviceId, planId: request.planId ?? source?.planId };
}
