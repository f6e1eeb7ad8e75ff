import {
  afterObserved,
  mayNotAdopt,
  type Observation,
  type OperationKind,
  type Seen,
  showsInstance,
} from '../../lifecycle/index.ts';
import { locationOf } from '../../osb/location.ts';
import { comparableRequest } from '../../osb/same-request.ts';
import { judge } from '../../osb/verdict.ts';
import { noteShown } from '../../shared/note-shown.ts';
import type { Services } from '../../shared/services.ts';
import { decideAndStore } from '../../shared/update-record.ts';
import { instanceOf, resourceKey } from '../../store/keys.ts';
import type { AppContext } from '../http/context.ts';
import { HttpError, refusalError } from '../http/errors.ts';
import { json } from '../http/respond.ts';
import { asItCame } from '../relay/answer.ts';
import { pathOfResource, relayOnce } from '../relay/call.ts';
import { relayDeadline } from '../relay/deadline.ts';
import { callerOf } from '../requests/request.ts';
import { type Admitted, admitChange } from './admit-change.ts';
import { type ObservedChange, reachesHiddenPlan, readChange } from './change-request.ts';
import { lookUp } from './look-up.ts';
import { noteEnd } from './note-end.ts';
import { replyOf } from './read.ts';
import { afterRelaying, beforeRelaying, keepNote } from './table.ts';

/** Time for a look-up before the call, and for the notes around it. */
const AROUND_CALL_MS = 45_000;

/** Notes a PUT, PATCH or DELETE, relays it once, and notes how it ended. */
export async function observeChange(
  c: AppContext,
  services: Services,
  kind: OperationKind,
): Promise<Response | 'guard'> {
  const { clock } = services;
  const request = await readChange(c, kind);
  const { broker, resource, platform, bytes: body } = request;
  const observation = await observationOf(services, request);
  const admitted = await beforeRelaying(services, request, async (limited) => {
    const first = await limited.store.read(resource, { pause: true });
    return (await decideAndStore(limited, resource, (read) => admitChange(limited, request, observation, read), first))
      .result;
  });
  if (admitted === 'guard') return 'guard';
  if (admitted === 'gone') return json(410, {});
  if (admitted === 'down' && reachesHiddenPlan(request, undefined)) throw refusalError('PlanHidden');
  const before: Admitted = admitted === 'down' ? {} : admitted;

  const onlyNew = kind === 'create' && mayNotAdopt(before, observation.caller);
  const evidence = onlyNew ? await lookUp(c.get('services'), request) : undefined;
  const hangUpAt = relayDeadline(request, clock.now(), request.planId ?? before.record?.planId);
  const raw = await relayOnce(c, { path: pathOfResource(resource), body, hangUpAt, json: request.json !== undefined });
  const verdict = judge(replyOf(services, raw), { kind, binding: resource.bindingId !== undefined });
  const notTheirs = onlyNew && verdict.status === 200;
  const late = clock.now() > request.receivedAt + platform.answerWithinMs;

  await afterRelaying(services, request, admitted === 'down', async (limited) => {
    const { change } = observation;
    const operation = await fingerprintOf(limited, request, verdict.operation);
    const { status, problem } = verdict;
    const seen: Seen = { kind: notTheirs ? 'notTheirs' : verdict.kind, status, problem, operation, late, evidence };
    await noteEnd(limited, request, change, (read, context) => afterObserved(read, observation, seen, context));
    if (resource.bindingId !== undefined && !before.instance && showsInstance(verdict))
      await noteShown(limited, { resource: instanceOf(resource), platform: platform.name });
    const { instanceId, bindingId } = resource;
    if (before.duplicate)
      await keepNote(limited, request, change.id, { is: 'duplicate', at: change.sentAt, kind, instanceId, bindingId });
  });
  if (notTheirs)
    throw new HttpError(409, 'The broker already has an instance with this id, and this platform may not adopt it.');
  return asItCame(broker, raw);
}

async function observationOf(services: Services, request: ObservedChange): Promise<Observation> {
  const { kind, json, serviceId, planId, requestIdentity, userId, userName } = request;
  const fingerprint = await fingerprintOf(services, request, json && comparableRequest(kind, json));
  const sentAt = services.clock.now();
  const overdueAt = relayDeadline(request, sentAt, planId) + AROUND_CALL_MS;
  const asked = { kind, fingerprint, requestIdentity, userId, userName, serviceId, planId };
  return {
    caller: callerOf(request),
    change: { id: services.clock.newId(), ...asked, sentAt, overdueAt },
    location: json && locationOf(json, undefined),
  };
}

/** Without the key ring a repeat goes uncounted, which is no reason to stop a request. */
async function fingerprintOf(
  { vault }: Services,
  { resource }: ObservedChange,
  text: string | undefined,
): Promise<string | undefined> {
  return text === undefined ? undefined : vault.fingerprint(resourceKey(resource), text).catch(() => undefined);
}
