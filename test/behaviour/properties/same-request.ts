import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { alter, choices, chooser, object, spell, text, type Value, value } from './values.ts';

type Body = Map<string, Value>;

const IDS = ['service_id', 'plan_id', 'organization_guid', 'space_guid'];
const COUNTED = [...IDS, 'parameters', 'app_guid', 'bind_resource', 'predecessor_binding_id'];
const OTHERS = ['context', 'maintenance_info', 'previous_values', '__proto__'];

/** The oracle. It compares what the texts were made from, so it shares no parser with the guard. */
export function isSame(kind: 'create' | 'update', a: Body, b: Body): boolean {
  const whole = (body: Body) => new Map([...body].filter(([field]) => field !== 'previous_values'));
  if (kind === 'update') return isDeepStrictEqual(whole(a), whole(b));
  const counted = (body: Body) => {
    const maintenance = body.get('maintenance_info');
    const fields = COUNTED.map((field) => body.get(field));
    fields.push(maintenance instanceof Map ? maintenance.get('version') : undefined);
    return fields.map((field) => (field instanceof Map && field.size === 0 ? null : (field ?? null)));
  };
  return isDeepStrictEqual(counted(a), counted(b));
}

const nothing = fc.constantFrom<Value | undefined>(undefined, null, new Map());
const maintenance = fc
  .tuple(text, text)
  .map(([version, description]) => new Map(Object.entries({ version, description })));

/** Two bodies that differ in at most one place, each spelled in its own way. `fixed` fields are in both. */
export function nearTwins(fixed: Record<string, string> = {}) {
  const names = [...COUNTED, ...OTHERS].filter((name) => !(name in fixed));
  const field = (name: string) => fc.oneof(nothing, object, name === 'maintenance_info' ? maintenance : value);
  return fc
    .record({
      fields: fc.tuple(...names.map((name) => fc.tuple(fc.constant(name), field(name)))),
      changed: fc.constantFrom(...names, 'parameters', 'parameters', 'maintenance_info'),
      by: fc.record({ value, key: text }),
      emptied: fc.oneof(nothing, fc.constantFrom<Value>([], '', false)),
      seed: chooser,
    })
    .map(({ fields, changed, by, emptied, seed }) => {
      const choose = choices(seed);
      const given = fields.filter((entry): entry is [string, Value] => entry[1] !== undefined);
      const a: Body = new Map([...given, ...Object.entries(fixed)]);
      const b = new Map(a);
      const next = choose(3) === 0 ? emptied : alter(a.get(changed) ?? null, by, choose);
      if (next === undefined) b.delete(changed);
      else b.set(changed, next);
      return { a, b, texts: [spell(a, choose), spell(b, choose)] as const };
    });
}
