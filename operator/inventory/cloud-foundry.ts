import { type Json, type JsonObject, objectOf, textOf } from '../../functions/support/json.ts';
import { type Entry, fault, label, lastOperationOf, listOf } from './entry.ts';

// Cloud Foundry's and Korifi's resources. The broker knows each instance and binding by its guid.

/** Plans, apps and the like come in the same envelope, each with a guid and a name. These fields give them away. */
const OTHERS: [what: string, fields: string[]][] = [
  ['a service offering', ['service_broker', 'shareable']],
  ['a service plan', ['service_offering', 'broker_catalog', 'visibility_type', 'free']],
  ['an app', ['lifecycle']],
  ['a space', ['organization']],
  ['an organization', ['suspended', 'quota']],
  ['a route or a broker', ['url']],
  ['a user', ['username']],
];

export function readV3(resource: JsonObject, id: string): Entry {
  const { type, relationships, links } = resource;
  const related = objectOf(relationships);
  const lastOperation = lastOperationOf(resource.last_operation);
  const instance = relatedGuid(related.service_instance);
  if (instance) return { is: 'binding', id, of: { id: instance }, lastOperation };
  if (type === 'user-provided') return { is: 'userProvided', id };
  if (type === 'app' || type === 'key') return fault('this binding does not name its instance');

  const self = textOf(objectOf(objectOf(links).self).href);
  if (type !== 'managed') {
    // What `jq` has cut down to a few fields is taken for an instance, unless one of them says otherwise.
    const other = OTHERS.find(([, fields]) => fields.some((field) => field in related || isOwn(resource, field)))?.[0];
    if (other) return fault(`this is ${other}, not a service instance or binding`);
    if (type !== undefined) return fault(`"${label(type) ?? ''}" is not the type of a service instance or binding`);
    if (self && !self.includes('/service_instances/')) return fault('this is no service instance or binding');
  }
  const location = { name: label(resource.name), space: label(relatedGuid(related.space)) };
  return { is: 'instance', id, planHandle: relatedGuid(related.service_plan), location, lastOperation };
}

export function readV2(entity: JsonObject, id: string): Entry {
  const lastOperation = lastOperationOf(entity.last_operation);
  const instance = textOf(entity.service_instance_guid);
  // A route names its route service in the same field, but its guid is not the binding's.
  if (instance && !('domain_guid' in entity)) return { is: 'binding', id, of: { id: instance }, lastOperation };
  if (entity.type === 'user_provided_service_instance') return { is: 'userProvided', id };
  if (entity.type !== 'managed_service_instance' && !(entity.service_plan_guid && entity.space_guid))
    return fault('this is no service instance or binding');
  const location = { name: label(entity.name), space: label(entity.space_guid) };
  return { is: 'instance', id, location, lastOperation };
}

/** The spaces and organizations that a page was asked to include. */
export function placesIn({ included }: JsonObject): Entry[] {
  const { spaces, organizations } = objectOf(included);
  return [...listOf(spaces), ...listOf(organizations)].map(objectOf).map(({ guid, name, relationships }) => ({
    is: 'place',
    guid: textOf(guid) ?? '',
    name: label(name),
    organization: label(relatedGuid(objectOf(relationships).organization)),
  }));
}

export function relatedGuid(relationship: Json | undefined): string | undefined {
  return textOf(objectOf(objectOf(relationship).data).guid);
}

/** People add a field `organization` to their own lists of instances. A space has it as a relationship. */
function isOwn(resource: JsonObject, field: string): boolean {
  return !['organization', 'service_offering', 'service_broker'].includes(field) && field in resource;
}
