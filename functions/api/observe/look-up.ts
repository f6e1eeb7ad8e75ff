import type { Evidence } from '../../lifecycle/index.ts';
import { isGatewayError } from '../../osb/reply.ts';
import { callBroker } from '../../shared/broker-calls.ts';
import type { Services } from '../../shared/services.ts';
import { type ResourceRequest, readDeadline, requestFields } from '../requests/request.ts';

/**
 * A platform that is no adopter may delete what its failed provision left. So the guard first asks whether the broker has
 * the id already, or a PUT and a DELETE would let that platform destroy an older instance.
 */
export async function lookUp(services: Services, request: ResourceRequest): Promise<Evidence | undefined> {
  const { broker, resource, forwarded, serviceId, planId } = request;
  const offering = (await services.catalogs.stored(broker))?.offerings.get(serviceId ?? '');
  if (offering?.instancesRetrievable === false) return undefined;
  const { reply } = await callBroker(services, {
    broker,
    resource,
    action: 'fetch',
    query: { service_id: serviceId, plan_id: planId },
    forwarded,
    hangUpAt: readDeadline(request, services.clock.now()),
    fields: requestFields(request),
    judge: (reply) => ({ kind: 'lookedUp', reply }),
  });
  if ((reply.status ?? reply.partialStatus) === 200) return 'brokerShowedIt';
  const turnedAway = reply.status === undefined || [401, 408, 429].includes(reply.status) || isGatewayError(reply);
  return turnedAway ? 'lookUpUnclear' : undefined;
}
