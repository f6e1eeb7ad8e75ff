import { LIMITS } from '../config/limits.ts';
import { digitsOf, isObject, type Json, type JsonObject, parseObject, textOf, toText } from '../support/json.ts';

export interface Offering {
  instancesRetrievable: boolean;
  bindingsRetrievable: boolean;
  plans: Map<string, { maximumPollingMs?: number }>;
}

/** A catalog's text as the broker sent it, and what the rules need of it. */
export interface Catalog {
  text: string;
  offerings: Map<string, Offering>;
}

/**
 * Gives nothing for text that is no catalog, such as a login page. A faulty service or plan is left for platforms to
 * refuse.
 */
export function parseCatalog(text: string): Catalog | undefined {
  const services = parseObject(text, LIMITS.replyDepth)?.services;
  if (!Array.isArray(services) || !services.every(isObject)) return undefined;
  const offerings = services.map((service) => [idOf(service), toOffering(service)] as const);
  return { text: text.replace(/^\uFEFF/, ''), offerings: new Map(offerings) };
}

export function servesFetches(offering: Offering | undefined, { bindingId }: { bindingId?: string }): boolean {
  return (bindingId === undefined ? offering?.instancesRetrievable : offering?.bindingsRetrievable) ?? false;
}

/** The catalog as one platform sees it: the broker's own text, unless plans are hidden or fetches advertised. */
export function viewOf(catalog: Catalog, view: { plans?: string[]; retrievable: boolean }): string {
  const { plans, retrievable } = view;
  if (!plans && !retrievable) return catalog.text;
  const body = parseObject(catalog.text, LIMITS.replyDepth) ?? {};
  const services = objectsIn(body.services).flatMap((service) => {
    const shown = plans && objectsIn(service.plans).filter((plan) => plans.includes(idOf(plan)));
    // Platforms refuse a service without plans.
    if (shown?.length === 0) return [];
    const fetches = retrievable ? { instances_retrievable: true, bindings_retrievable: true } : {};
    return [{ ...service, plans: shown ?? service.plans, ...fetches }];
  });
  return toText({ ...body, services });
}

function toOffering(service: JsonObject): Offering {
  const plans = objectsIn(service.plans).map((plan) => {
    const seconds = Number(digitsOf(plan.maximum_polling_duration));
    return [
      idOf(plan),
      { maximumPollingMs: seconds > 0 && Number.isFinite(seconds) ? Math.ceil(seconds * 1000) : undefined },
    ] as const;
  });
  return {
    instancesRetrievable: service.instances_retrievable === true,
    bindingsRetrievable: service.bindings_retrievable === true,
    plans: new Map(plans),
  };
}

/** Not `String(id)`, which throws on an object that has a `toString` field. */
function idOf({ id }: JsonObject): string {
  return textOf(id) ?? digitsOf(id) ?? '';
}

function objectsIn(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}
