import { servesFetches } from '../../catalog/catalog.ts';
import { isController } from '../../config/platform-facts.ts';
import {
  isKnown,
  isReady,
  mayAdopt,
  type NewOperation,
  newOperationId,
  type Records,
  type Refusal,
  type ResourceRecord,
} from '../../lifecycle/index.ts';
import { locationOf } from '../../osb/location.ts';
import { comparableRequest } from '../../osb/same-request.ts';
import { type Forwarded, openForwarded } from '../../shared/broker-calls.ts';
import { hasParameters } from '../../shared/sender.ts';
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
  const { kind, resource, platform, broker, body, sender, acceptsIncomplete } = request;
  const record = isKnown(records.record) ? records.record : undefined;
  const instance = isKnown(records.instance) ? records.instance : undefined;
  const bind = kind === 'create' && resource.bindingId !== undefined;
  const oldPlanId = record?.planId ?? textOf(objectOf(body?.json.previous_values).plan_id);
  const { serviceId, planId } = await idsOf(services, request, instance);

  const offering = await checkPlan(services, request, record, serviceId);
  if (typeof offering === 'string') return offering;

  const retrievable = servesFetches(offering, resource);
  const pollable = !bind || retrievable || broker.retrievable;
  // A catalog that is fetched with query parameters is never stored, so only the create has seen it.
  const created = record?.creation?.planId === (planId ?? oldPlanId) ? record?.creation : undefined;
  const plan = offering?.plans.get(planId ?? oldPlanId ?? '') ?? created;
  const key = resourceKey(resource);
  const { vault } = services;
  return {
    resource,
    platform: platform.name,
    hasParameters: hasParameters(body?.json),
    answerBy: request.receivedAt + platform.answerWithinMs,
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
      serviceId,
      planId: kind === 'update' ? (oldPlanId ?? planId) : planId,
      newPlanId: kind === 'update' ? planId : undefined,
      sender: { ...sender, mayAdopt: mayAdopt(records, callerOf(request)) },
      maximumPollingMs: isController(sender) ? undefined : plan?.maximumPollingMs,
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
