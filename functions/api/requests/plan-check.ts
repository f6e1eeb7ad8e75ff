import type { Offering } from '../../catalog/catalog.ts';
import { isReady, type Refusal, type ResourceRecord } from '../../lifecycle/index.ts';
import type { Services } from '../../shared/services.ts';
import { objectOf, textOf } from '../../support/json.ts';
import { type ChangeRequest, readDeadline } from './request.ts';
import { fetchCatalog } from './serve-catalog.ts';

/** Gives the request's service offering, if a catalog has it, or why its plan is not to be had. */
export async function checkPlan(
  services: Services,
  request: ChangeRequest,
  record: ResourceRecord | undefined,
  serviceId: string | undefined,
): Promise<Offering | undefined | Refusal> {
  const { platform, planId } = request;
  const check = checksFor(request, record);
  if (check !== 'none' && platform.plans && !platform.plans.includes(planId ?? '')) return 'PlanHidden';
  return findOffering(services, request, serviceId, check === 'both' ? planId : undefined);
}

/** Only a new provision or a change of plan is checked. Where it may be no change, the catalog is the broker's affair. */
function checksFor(request: ChangeRequest, record: ResourceRecord | undefined): 'none' | 'hidden' | 'both' {
  const { kind, resource, planId } = request;
  if (kind === 'delete' || resource.bindingId !== undefined) return 'none';
  if (kind === 'create' && !isReady(record)) return 'both';
  const previous = textOf(objectOf(request.body?.json.previous_values).plan_id);
  const current = record?.planId ?? (kind === 'create' ? planId : previous);
  if (planId === undefined || planId === current) return 'none';
  // The record may be behind, so the platform's word for the plan counts too. It can't open a plan that is hidden from it.
  return kind === 'create' || current === undefined || planId === previous ? 'hidden' : 'both';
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
