import { type JsonObject, objectOf } from '../support/json.ts';
import { clip } from '../support/text.ts';

/** Where the platform says that the resource lives. */
export interface Location {
  organization?: string;
  organizationName?: string;
  space?: string;
  spaceName?: string;
  namespace?: string;
  name?: string;
}

/** Such as "acme/dev/orders-db". */
export function locationName({ organizationName, spaceName, namespace, name }: Location): string {
  return [organizationName, spaceName, namespace, name].filter(Boolean).join('/');
}

/** What a request says of where its resource lives, laid over what was known. */
export function locationOf(body: JsonObject, known: Location | undefined): Location | undefined {
  const context = objectOf(body.context);
  const given = {
    organization: context.organization_guid ?? body.organization_guid,
    organizationName: context.organization_name,
    space: context.space_guid ?? body.space_guid,
    spaceName: context.space_name,
    namespace: context.namespace,
    name: context.instance_name,
  };
  const named = Object.entries(given).flatMap(([field, value]) =>
    typeof value === 'string' && value !== '' ? [[field, clip(value, 255)]] : [],
  );
  return named.length === 0 ? known : { ...known, ...(Object.fromEntries(named) as Location) };
}
