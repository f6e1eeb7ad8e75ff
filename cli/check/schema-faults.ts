import { unescape as percentDecoded } from 'node:querystring';
import draft04 from 'ajv-draft-04';
import { isObject, type Json, type JsonObject, objectOf, textOf, toText } from '../../functions/support/json.ts';
import { clip } from '../../functions/support/text.ts';
import { isGiven, jsonLength } from './ruby.ts';

type Fault = [path: string, fault: string];

const META_SCHEMA = 'http://json-schema.org/draft-04/schema';
const MAX_LENGTH = 65_536;
const PLACES = ['service_instance.create', 'service_instance.update', 'service_binding.create'];
/** All that Cloud Controller's schema library knows. Whichever is named, the schema must be valid draft-04. */
const KNOWN_DRAFT = /^http:\/\/json-schema\.org\/draft-0[12346]\/(?:hyper-)?schema(?:#.*)?$/;
/** The keywords under which that library looks for schemas: by name, in a list, or alone. */
const BY_NAME = ['definitions', 'properties', 'patternProperties'];
const DIRECT = ['additionalProperties', 'additionalItems', 'items', 'allOf', 'anyOf', 'oneOf'];
/** Those that apply to the same value as their schema, and so even to empty parameters. */
const IN_PLACE = /^(?:\.(?:allOf|anyOf|oneOf)\[\d+\])*$/;

// The broker's schema is only ever data for the meta-schema. It is not compiled, so nothing in it runs or is fetched.
const ajv = new draft04.default({ strict: false, logger: false });

/** The faults of a plan's `schemas`, each with its path below that. */
export function schemaFaults(schemas: Json | undefined): Fault[] {
  const faults = PLACES.flatMap((place): Fault[] => {
    let [value, path] = [schemas, ''];
    for (const key of [...place.split('.'), 'parameters']) {
      if (!isObject(value)) break;
      [value, path] = [value[key], `${path}.${key}`];
    }
    if (!isGiven(value)) return [];
    return isObject(value)
      ? faultsOf(value).map(([where, fault]) => [path + where, fault])
      : [[path, 'is not an object']];
  });
  return [...new Map(faults.map((fault) => [fault.join(), fault])).values()];
}

function faultsOf(root: JsonObject): Fault[] {
  const length = jsonLength(root);
  const faults: Fault[] = [];
  if (length > MAX_LENGTH) faults.push(['', `has ${length.toLocaleString('en-US')} characters, and may have 64 kB`]);
  if (!isGiven(root.$schema)) faults.push(['.$schema', 'is missing']);
  else if (!ajv.validate(META_SCHEMA, JSON.parse(toText(root)))) {
    const { instancePath = '', message = '' } = ajv.errors?.[0] ?? {};
    faults.push([instancePath.replaceAll('/', '.'), `is not valid draft-04: it ${message}`]);
  }
  const schemas = schemasIn(root, '');
  const ownAddresses = ['', META_SCHEMA, ...schemas.flatMap(([, { id }]) => textOf(id)?.split('#')[0] ?? [])];
  for (const [path, { $schema, $ref }] of schemas) {
    if (typeof $schema === 'string' && !KNOWN_DRAFT.test($schema))
      faults.push([`${path}.$schema`, `"${clip($schema, 80)}" is not a known draft. Use "${META_SCHEMA}#"`]);
    if (typeof $ref !== 'string') continue;
    if (!ownAddresses.includes($ref.split('#')[0] ?? ''))
      faults.push([`${path}.$ref`, `"${clip($ref, 80)}" is an external reference`]);
    else if (IN_PLACE.test(path) && $ref.startsWith('#/') && pointedAt(root, $ref) === undefined)
      faults.push([`${path}.$ref`, `"${clip($ref, 80)}" refers to nothing`]);
  }
  return faults;
}

function schemasIn(schema: Json | undefined, path: string): [path: string, schema: JsonObject][] {
  if (Array.isArray(schema)) return schema.flatMap((each, index) => schemasIn(each, `${path}[${index}]`));
  if (!isObject(schema)) return [];
  const named = BY_NAME.flatMap((key) =>
    Object.entries(objectOf(schema[key])).flatMap(([name, each]) => schemasIn(each, `${path}.${key}.${name}`)),
  );
  return [[path, schema], ...named, ...DIRECT.flatMap((key) => schemasIn(schema[key], `${path}.${key}`))];
}

function pointedAt(root: JsonObject, pointer: string): Json | undefined {
  const steps = percentDecoded(pointer).split('/').slice(1).filter(Boolean);
  return steps.reduce<Json | undefined>((value, step) => {
    const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
    return Array.isArray(value) ? value[Number(key)] : objectOf(value)[key];
  }, root);
}
