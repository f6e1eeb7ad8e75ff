import { type Change, isReady, type ResourceRecord } from '../../lifecycle/index.ts';
import { hasExpired } from '../../osb/envelope.ts';
import { comparableRequest, listedFields } from '../../osb/same-request.ts';
import type { Services } from '../../shared/services.ts';
import { resourceKey } from '../../store/keys.ts';
import type { Snapshot } from '../../store/store.ts';
import { type JsonObject, textOf } from '../../support/json.ts';
import { type ChangeRequest, callerOf } from './request.ts';
import { storedReply } from './stored-reply.ts';

/** The request as the rules see it: compared with the ones that the record has fingerprints of. */
export async function toChange(services: Services, request: ChangeRequest, { record }: Snapshot): Promise<Change> {
  const { kind, body, resource, acceptsIncomplete, requestIdentity } = request;
  const complete =
    resource.bindingId !== undefined || (textOf(body?.json.organization_guid) && textOf(body?.json.space_guid));
  const change = {
    ...callerOf(request),
    kind,
    acceptsIncomplete,
    requestIdentity,
    platformKind: request.platform.kind,
    incomplete: !complete,
  };
  if (!record || !body) return { ...change, sameAsCreation: false, sameAsLatest: false };

  const { vault, clock } = services;
  const matches = (stored: string | undefined, text: string): Promise<boolean> =>
    vault.matches(resourceKey(resource), text, stored);
  const [made, latest] = [record.creation?.fingerprint, record.operation?.fingerprint];
  const text = comparableRequest(kind, body.json);
  if (kind === 'update') {
    const sameAsLatest = (await matches(latest, text)) || (await matches(latest, listedFields(kind, body.json)));
    return { ...change, sameAsCreation: false, sameAsLatest };
  }

  const exact = await matches(made, text);
  const sameAsCreation = exact || (await differsOnlyByCurrentPlan(services, request, record, body.json));
  const repeatsBind = sameAsCreation && resource.bindingId !== undefined && isReady(record);
  return {
    ...change,
    sameAsCreation,
    sameAsLatest: latest === made ? exact : await matches(latest, text),
    replyExpired: repeatsBind && hasExpired(await storedReply(vault, record), clock.now()),
  };
}

/** A platform that is restored sends its provisions again, each with the plan that the instance has by now. */
async function differsOnlyByCurrentPlan(
  { vault, catalogs }: Services,
  { broker, planId }: ChangeRequest,
  record: ResourceRecord,
  body: JsonObject,
): Promise<boolean> {
  const { creation, earlier, bindingId, serviceId = '' } = record;
  if (!creation || bindingId !== undefined || !isReady(record) || planId !== record.planId) return false;
  // A record of the first release does not say which plan its create named.
  const plans =
    creation.planId !== undefined
      ? [creation.planId]
      : [
          ...earlier.map((operation) => operation.planId),
          ...((await catalogs.stored(broker))?.offerings.get(serviceId)?.plans.keys() ?? []),
        ];
  for (const first of new Set(plans)) {
    if (
      await vault.matches(
        resourceKey(record),
        comparableRequest('create', { ...body, plan_id: first }),
        creation.fingerprint,
      )
    )
      return true;
  }
  return false;
}
