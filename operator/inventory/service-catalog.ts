import type { OperationKind } from '../../functions/osb/terms.ts';
import { type Json, type JsonObject, objectOf, textOf } from '../../functions/support/json.ts';
import { type Entry, fault, type LastOperation, label, listOf, READY } from './entry.ts';

// service-catalog's resources. The broker knows each by `spec.externalID`, and never sees `metadata.uid`.

const OPERATIONS = new Map<Json | undefined, OperationKind>([
  ['Provision', 'create'],
  ['Bind', 'create'],
  ['Update', 'update'],
  ['Deprovision', 'delete'],
  ['Unbind', 'delete'],
]);

/** `svcat` leaves out `kind`. */
export function readKubernetes({ kind, ...resource }: JsonObject): Entry {
  const [metadata, spec, status] = [objectOf(resource.metadata), objectOf(resource.spec), objectOf(resource.status)];
  if (kind !== undefined && kind !== 'ServiceInstance' && kind !== 'ServiceBinding')
    return fault(`this is a ${label(kind)}, not a ServiceInstance or ServiceBinding`);
  if (spec.externalName !== undefined) return fault('this is a class or a plan, not a service instance or binding');
  const id = textOf(spec.externalID);
  if (!id) return fault('this has no spec.externalID, which is the id that service-catalog gives the broker');

  const namespace = label(metadata.namespace);
  const lastOperation = lastOperationOf(status);
  if (spec.instanceRef !== undefined || kind === 'ServiceBinding') {
    const handle = handleOf(namespace, objectOf(spec.instanceRef).name);
    return { is: 'binding', id, of: { handle }, lastOperation };
  }
  // `spec` has the plan that the user wants, and `externalProperties` the one that the broker has agreed to.
  const agreed = objectOf(status.externalProperties);
  const clusterPlan = objectOf(spec.clusterServicePlanRef).name;
  return {
    is: 'instance',
    id,
    handle: handleOf(namespace, metadata.name),
    planHandle: clusterPlan ? handleOf('', clusterPlan) : handleOf(namespace, objectOf(spec.servicePlanRef).name),
    location: { namespace, name: label(metadata.name) },
    serviceId: externalId(spec, 'Class'),
    planId:
      label(agreed.clusterServicePlanExternalID) ?? label(agreed.servicePlanExternalID) ?? externalId(spec, 'Plan'),
    lastOperation,
  };
}

export function handleOf(namespace: Json | undefined, name: Json | undefined): string {
  return `${textOf(namespace) ?? ''}/${textOf(name) ?? ''}`;
}

function externalId(spec: JsonObject, of: 'Class' | 'Plan'): string | undefined {
  const given = label(spec[`clusterService${of}ExternalID`]) ?? label(spec[`service${of}ExternalID`]);
  const name = label(objectOf(spec[`clusterService${of}Ref`] ?? spec[`service${of}Ref`]).name);
  // A class or plan is named after its id, with "z" as the escape and a hash at the end of what is too long.
  return given ?? (name && !/z|^.{29,30}-[0-9a-f]{32}$/.test(name) ? name : undefined);
}

function lastOperationOf(status: JsonObject): LastOperation | undefined {
  const conditions = listOf(status.conditions).map(objectOf);
  const holds = (type: string): boolean => conditions.some((each) => each.type === type && each.status === 'True');
  const provisioned = status.provisionStatus === 'Provisioned';
  const deletion = status.deprovisionStatus ?? status.unbindStatus;
  const current = OPERATIONS.get(status.currentOperation);

  if (status.orphanMitigationInProgress === true) return { kind: 'create', state: 'failed' };
  if (deletion === 'Failed')
    return { kind: status.provisionStatus === 'NotProvisioned' ? 'create' : 'delete', state: 'failed' };
  if (current) return { kind: current, state: 'in progress' };
  if (holds('Ready')) return READY;
  if (provisioned) return conditions.length > 0 ? { kind: 'update', state: 'failed' } : READY;
  if (holds('Failed')) return { kind: 'create', state: 'failed' };
  return conditions.length > 0 ? { kind: 'create', state: 'in progress' } : undefined;
}
