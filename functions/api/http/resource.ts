import type { ResourceId } from '../../lifecycle/index.ts';
import { idFault } from '../../osb/ids.ts';
import { type Action, endpointOf } from '../../shared/broker-calls.ts';
import type { Json } from '../../support/json.ts';
import type { ResourceRequest } from '../requests/request.ts';
import type { AppContext } from './context.ts';
import { malformed } from './errors.ts';

/** No catalog has ids this long, and a record must stay small. */
const CATALOG_ID_BYTES = 1024;

/** The resource that the path names, with the service and plan that the body or the query gives. */
export function resourceRequest(
  c: AppContext,
  action: Action,
  ids: { service_id?: Json; plan_id?: Json },
): ResourceRequest {
  const resource = resourceOf(c, c.req.path.split('/')[5] === 'service_bindings');
  c.get('fields').endpoint = endpointOf(action, resource);
  return {
    ...c.get('request'),
    resource,
    serviceId: catalogId('service_id', ids.service_id),
    planId: catalogId('plan_id', ids.plan_id),
  };
}

/** The instance or binding that the path names. Its ids go into the request's log line. */
export function resourceOf(c: AppContext, binding: boolean): ResourceId {
  const [, , , , rawInstanceId = '', , rawBindingId = ''] = c.req.path.split('/');
  const resource = {
    broker: c.get('request').broker.name,
    instanceId: pathId('instance_id', rawInstanceId),
    bindingId: binding ? pathId('binding_id', rawBindingId) : undefined,
  };
  Object.assign(c.get('fields'), resource);
  return resource;
}

export function requireIds({ serviceId, planId }: ResourceRequest, needs: { plan: boolean }): void {
  if (serviceId === undefined) throw malformed('service_id is required.');
  if (planId === undefined && needs.plan) throw malformed('plan_id is required.');
}

function pathId(name: string, raw: string): string {
  let id: string;
  try {
    id = decodeURIComponent(raw);
  } catch {
    throw malformed(`${name} must be percent-encoded UTF-8.`);
  }
  const fault = idFault(id);
  if (fault) throw malformed(`${name} ${fault}.`);
  return id;
}

function catalogId(name: string, value: Json | undefined): string | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  if (typeof value === 'string' && Buffer.byteLength(value) <= CATALOG_ID_BYTES) return value;
  throw malformed(`${name} must be a string of at most ${CATALOG_ID_BYTES} bytes.`);
}
