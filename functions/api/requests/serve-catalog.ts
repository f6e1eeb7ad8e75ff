import { viewOf } from '../../catalog/catalog.ts';
import type { Exchange } from '../../osb/exchange.ts';
import type { Services } from '../../shared/services.ts';
import { type PlatformRequest, readDeadline } from './request.ts';

export type ServedCatalog = { text: string; stale: boolean } | { failure: Exchange };

/** The live catalog as this platform may see it, or else the last good copy. */
export async function serveCatalog(services: Services, request: PlatformRequest): Promise<ServedCatalog> {
  const { catalogs, clock, telemetry } = services;
  const { broker, platform, forwarded } = request;
  const live = await catalogs.fetch(broker, forwarded.headers, readDeadline(request, clock.now()));
  const catalog = live.catalog ?? (await catalogs.stored(broker));
  if (!catalog) return { failure: live.exchange };
  if (!live.catalog) telemetry.measure({ StaleCatalogs: 1 }, broker.name);
  return { text: viewOf(catalog, { plans: platform.plans, retrievable: broker.retrievable }), stale: !live.catalog };
}
