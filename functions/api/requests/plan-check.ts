import type { Offering } from '../../catalog/catalog.ts';
import { isReady, type Refusal, type ResourceRecord } from '../../lifecycle/index.ts';
import type { Services } from '../../shared/services.ts';
import { type ChangeRequest, readDeadline } from './request.ts';
import { fetchCatalog } from './serve-catalog.ts';

/** Gives the request's service offering, if a catalog has it, or why its plan is not to be had. */
export async function checkPlan(
  services: Services,
  request: ChangeRequest,
  record: ResourceRecord | undefined,
  ids: { serviceId?: string; oldPlanId?: string },
): Promise<Offering | undefined | Refusal> {
  const { platform, planId } = request;
  const check = checksFor(request, record, ids.oldPlanId);
  if (check !== 'none' && platform.plans && !platform.plans.includes(planId ?? '')) return 'PlanHidden';
  return findOffering(services, request, ids.serviceId, check === 'both' ? planId : undefined);
}

/** Only a new provision or a change of plan is checked. Where it may be no change, the catalog is the broker's affair. */
function checksFor(
  request: ChangeRequest,
  record: ResourceRecord | undefined,
  oldPlanId: string | undefined,
): 'none' | 'hidden' | 'both' {
  const { kind, resource, planId } = request;
  if (kind === 'delete' || resource.bindingId !== undefined) return 'none';
  if (kind === 'create') return isReady(record) ? 'none' : 'both';
  if (planId === undefined || planId === oldPlanId) return 'none';
  return oldPlanId === undefined ? 'hidden' : 'both';
}

/** The stored catalog, or a fresh one if that lacks what is asked for. With neither, the request goes ahead. */
async function findOffering(
  services: Services,
  request: ChangeRequest,
  serviceId: string | undefined,
  neededPlanId: string | undefined,
): Promise<Offering | undefined | Refusal> {
  const { catalogs, clock } = services;
  const { kind, broker, platform } = request;
  const serves = (offering: Offering | undefined): boolean =>
    offering !== undefined && (neededPlanId === undefined || offering.plans.has(neededPlanId));
  const stored = (await catalogs.stored(broker))?.offerings.get(serviceId ?? '');
  if (serves(stored) || (kind !== 'create' && neededPlanId === undefined)) return stored;

  const hangUpAt = Math.min(readDeadline(request, clock.now()), request.receivedAt + platform.answerWithinMs / 2);
  const { catalog } = await fetchCatalog(services, request, hangUpAt);
  if (!catalog) return stored;
  const offering = catalog.offerings.get(serviceId ?? '');
  return neededPlanId === undefined || serves(offering) ? offering : 'PlanRemoved';
}
