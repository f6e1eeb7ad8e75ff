import { isKnown, mayHaveOlderBindings, type Records } from '../../lifecycle/index.ts';
import { type PollKind, readPoll } from '../../osb/reading.ts';
import { mayBeOwnNotFound, type Reply } from '../../osb/reply.ts';
import { callBroker } from '../../shared/broker-calls.ts';
import { noteShown } from '../../shared/note-shown.ts';
import type { Services } from '../../shared/services.ts';
import { instanceOf } from '../../store/keys.ts';
import { reportError } from '../../telemetry/report-error.ts';
import { type ResourceRequest, readDeadline, requestFields } from './request.ts';

const BUSY: Partial<Record<PollKind, boolean>> = { inProgress: true, succeeded: false, failed: false };

/** Puts a platform's poll or fetch to the broker while the platform waits. */
export async function passThrough(
  services: Services,
  request: ResourceRequest,
  records: Records,
  action: 'poll' | 'fetch',
  operation?: string,
): Promise<Reply> {
  const { broker, resource, forwarded, serviceId, planId } = request;
  const hangUpAt = readDeadline(request, services.clock.now());
  const { reply } = await callBroker(services, {
    broker,
    resource,
    action,
    query: { service_id: serviceId, plan_id: planId, operation },
    forwarded,
    hangUpAt,
    fields: requestFields(request),
    judge: (reply) => ({ kind: 'passedOn', reply }),
  });
  if (reply.status === 404 && !mayBeOwnNotFound(reply))
    return { ...reply, noSuchRoute: await services.catalogs.answers(broker, forwarded.headers, hangUpAt) };

  const shown = reply.status === 200 && (action === 'poll' ? reply.json?.state : reply.json) !== undefined;
  const busy = action === 'poll' ? BUSY[readPoll(reply).kind] : undefined;
  // The platform gets its answer even if the note fails.
  if (shown)
    await keepEvidence(services, request, records, busy).catch((error: unknown) =>
      reportError(services.telemetry, error, requestFields(request)),
    );
  return reply;
}

async function keepEvidence(
  services: Services,
  request: ResourceRequest,
  { record, instance }: Records,
  busy: boolean | undefined,
): Promise<void> {
  const { resource } = request;
  const platform = request.platform.name;
  if ((isKnown(record) && busy === undefined) || !mayHaveOlderBindings(instance)) return;
  if (resource.bindingId !== undefined && !isKnown(instance))
    await noteShown(services, { resource: instanceOf(resource), platform });
  await noteShown(services, { resource, platform, busy });
}
