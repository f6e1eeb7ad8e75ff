import { reportCall } from '../../broker/report-call.ts';
import { type Catalog, parseCatalog, viewOf } from '../../catalog/catalog.ts';
import { LIMITS } from '../../config/limits.ts';
import type { Exchange } from '../../osb/exchange.ts';
import type { Services } from '../../shared/services.ts';
import { type PlatformRequest, readDeadline } from './request.ts';

export type ServedCatalog = { text: string; stale: boolean } | { failure: Exchange };

/** The live catalog as this platform may see it, or else the last good copy. */
export async function serveCatalog(services: Services, request: PlatformRequest): Promise<ServedCatalog> {
  const { catalogs, clock, telemetry } = services;
  const { broker, platform, forwarded } = request;
  const live = await fetchCatalog(services, request, readDeadline(request, clock.now()));
  const catalog = live.catalog ?? (forwarded.query.length === 0 ? await catalogs.stored(broker) : undefined);
  if (!catalog) return { failure: live.exchange };
  if (!live.catalog) telemetry.measure({ StaleCatalogs: 1 }, broker.name);
  return { text: viewOf(catalog, { plans: platform.plans, retrievable: broker.retrievable }), stale: !live.catalog };
}

/** Query parameters may select another catalog, such as a region's. So one fetched with them serves only this request. */
export async function fetchCatalog(
  { brokerClient, catalogs, clock, telemetry }: Services,
  { broker, forwarded, requestIdentity }: PlatformRequest,
  hangUpAt: number,
): Promise<{ exchange: Exchange; catalog?: Catalog }> {
  if (forwarded.query.length === 0) return catalogs.fetch(broker, forwarded.headers, hangUpAt);
  const startedAt = clock.now();
  const call = { ...forwarded, path: ['catalog'], hangUpAt, maxReplyBytes: LIMITS.catalogBytes };
  const exchange = await brokerClient.call(broker, { method: 'GET', ...call });
  const fields = { broker: broker.name, method: 'GET', endpoint: 'catalog', requestIdentity };
  reportCall(telemetry, fields, exchange, clock.now() - startedAt);
  const text = exchange.kind === 'answered' && exchange.status === 200 ? exchange.body : undefined;
  return { exchange, catalog: text === undefined ? undefined : parseCatalog(text) };
}
