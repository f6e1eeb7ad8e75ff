import type { Broker } from '../../config/config.ts';
import { holdsSpecRoute, mayBeSpecRoute, segmentFault } from '../../osb/paths.ts';
import type { AppContext } from '../http/context.ts';
import { HttpError, malformed } from '../http/errors.ts';

/** A route that the spec lacks. `rest` is what follows the resource's id, still encoded. */
export type RelayedRoute = { under: 'instance' | 'binding'; rest: string[] } | { under: 'extraRoutes' };

export function isExtraRoute({ extraRoutes = [] }: Broker, segments: string[]): boolean {
  const path = `/${segments.join('/')}/`;
  return extraRoutes.some((prefix) => path.startsWith(prefix));
}

/** `segments` follow the broker's name, and match no route of the spec. Throws unless they may be relayed. */
export function relayedRoute(c: AppContext, segments: string[]): RelayedRoute {
  const { method } = c.req;
  const route = routeOf(c.get('request').broker, segments);
  // With its slashes made single, `/service_instances//service_bindings/b` would be under an instance `service_bindings`.
  if (route.under !== 'extraRoutes' && /\/service_(instances|bindings)\/(\/|$)/.test(c.env.rawPath))
    throw malformed('An id in the path is empty.');
  const fault = segments.map(segmentFault).find(Boolean);
  if (fault) throw malformed(`A relayed path ${fault}.`);
  if (route.under === 'extraRoutes' ? holdsSpecRoute(segments) : mayBeSpecRoute(method, route.rest))
    throw new HttpError(404, 'This path is not relayed, since a broker might take it for a route of the spec.');
  return route;
}

function routeOf(broker: Broker, segments: string[]): RelayedRoute {
  const [version, collection, , ...rest] = segments;
  if (version === 'v2' && collection === 'service_instances' && rest.length > 0) {
    const binding = rest[0] === 'service_bindings' && rest.length > 2;
    return binding ? { under: 'binding', rest: rest.slice(2) } : { under: 'instance', rest };
  }
  if (isExtraRoute(broker, segments)) return { under: 'extraRoutes' };
  throw new HttpError(404, 'This is no route of the Open Service Broker API.');
}
