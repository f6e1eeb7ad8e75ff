import type { Location } from '../../functions/osb/location.ts';
import { isObject, type Json, type JsonObject, objectOf, textOf } from '../../functions/support/json.ts';
import { clip } from '../../functions/support/text.ts';
import type { Entry, Parsed } from './import-entry.ts';

/** Pages of `cf curl /v3/service_instances`, one after another, or what `jq` makes of them. */
export function readCfPages(text: string): Parsed {
  const parsed: Parsed = { entries: [], userProvided: 0, warnings: [] };
  const guids = new Set<Json | undefined>();
  let expected = 0;

  const addResource = (resource: Json, where: string, included: JsonObject = {}): void => {
    guids.add(isObject(resource) ? resource.guid : resource);
    if (objectOf(resource).type === 'user-provided') parsed.userProvided++;
    else parsed.entries.push(entryOf(resource, where, included));
  };
  const addValue = (value: Json, where: string): void => {
    const { resources, errors, pagination, included } = objectOf(value);
    if (Array.isArray(errors)) {
      const detail = textOf(objectOf(errors[0]).detail) ?? 'no detail';
      parsed.entries.push({ where, fault: `this page is an error from Cloud Foundry (${clip(detail, 200)})` });
    } else if (Array.isArray(resources)) {
      expected = Math.max(expected, Number(objectOf(pagination).total_results) || 0);
      for (const [index, each] of resources.entries())
        addResource(each, `${where}, resources[${index}]`, objectOf(included));
    } else addResource(value, where);
  };

  for (const { line, source } of documentsIn(text)) {
    const value = parse(source);
    const where = `line ${line}`;
    if (value === undefined) parsed.entries.push({ where, fault: 'what starts here is not JSON, or is cut off' });
    else if (Array.isArray(value)) for (const [index, each] of value.entries()) addValue(each, `${where}, [${index}]`);
    else addValue(value, where);
  }
  if (guids.size < expected)
    parsed.warnings.push(
      `Cloud Foundry lists ${expected} instances, and the file has only ${guids.size}. Import the other pages too.`,
    );
  return parsed;
}

function entryOf(resource: Json, where: string, included: JsonObject): Entry {
  if (typeof resource === 'string') return { where, instanceId: resource };
  const { guid, type, name, relationships, lifecycle } = objectOf(resource);
  const related = objectOf(relationships);
  // Bindings, apps and spaces come in the same envelope, each with a guid and a name.
  const isOther = (type ?? 'managed') !== 'managed' || related.service_instance || related.organization || lifecycle;
  if (typeof guid !== 'string' || isOther)
    return { where, fault: 'this is no service instance from /v3/service_instances' };

  const lookUp = (list: Json | undefined, id: string | undefined): JsonObject =>
    objectOf(Array.isArray(list) ? list.find((each) => objectOf(each).guid === id) : undefined);
  const space = relatedGuid(related.space);
  const spaceDetails = lookUp(included.spaces, space);
  const organization = relatedGuid(objectOf(spaceDetails.relationships).organization);
  const label = (value: Json | undefined): string | undefined => (textOf(value) ? clip(String(value), 255) : undefined);
  // Its plan's guid is Cloud Foundry's own and not the broker's plan id, so that is not kept.
  const location: Location = {
    name: label(name),
    space: label(space),
    spaceName: label(spaceDetails.name),
    organization: label(organization),
    organizationName: label(lookUp(included.organizations, organization).name),
  };
  return {
    where,
    instanceId: guid,
    location,
    ready: objectOf(objectOf(resource).last_operation).state === 'succeeded' || undefined,
  };
}

function relatedGuid(relationship: Json | undefined): string | undefined {
  return textOf(objectOf(objectOf(relationship).data).guid);
}

/** Cuts the text wherever a top-level bracket closes. */
function* documentsIn(text: string): Generator<{ line: number; source: string }> {
  let [line, depth, quoted] = [1, 0, false];
  let start: { index: number; line: number } | undefined;
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (character === '\n' || (character === '\r' && text[index + 1] !== '\n')) line++;
    if (!start && /[\s,]/.test(character)) continue;
    start ??= { index, line };
    if (character === '"') quoted = !quoted;
    else if (quoted) index += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth <= 0) {
      yield { line: start.line, source: text.slice(start.index, index + 1) };
      [start, depth] = [undefined, 0];
    }
  }
  if (start) yield { line: start.line, source: text.slice(start.index) };
}

function parse(source: string): Json | undefined {
  try {
    return JSON.parse(source) as Json;
  } catch {
    return undefined;
  }
}
