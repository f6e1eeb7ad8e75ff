import fc from 'fast-check';

/** `digits × 10^exponent`, where `digits` does not end in 0. So each number has one form. */
export class Decimal {
  constructor(
    readonly digits: bigint,
    readonly exponent: bigint,
  ) {}
}

/** What a JSON text means. Two texts mean the same exactly when their values are deeply equal. */
export type Value = null | boolean | string | Decimal | Value[] | Map<string, Value>;

/** Names that JavaScript or a JSON library treats specially, and pairs that a lossy encoding would merge. */
export const AWKWARD = [
  ...['__proto__', 'constructor', 'toString', 'valueOf', 'toJSON', 'hasOwnProperty', 'isLosslessNumber', 'value'],
  ...['', ' ', 'a', 'A', '0', '1', '1e0', 'null', '"', '\\', '","', '[{', '\0', '\n'],
  ...['\ud800', '\ud801', '\udc00', '\ufffd', '😀', 'é', 'e\u0301'],
];

export const text = fc.constantFrom(...AWKWARD);

const decimal = fc
  .tuple(
    fc.constantFrom(0n, 1n, -1n, 15n, 101n, 9007199254740992n, 9007199254740993n),
    fc.constantFrom(0n, 0n, 1n, -1n, -2n, 400n, 401n, -400n, 10n ** 30n, 10n ** 30n + 1n),
  )
  .map(([digits, exponent]) => new Decimal(digits, digits === 0n ? 0n : exponent));

export const { value, object } = fc.letrec<{ value: Value; object: Map<string, Value> }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(decimal, decimal, text, fc.constantFrom(null, true, false)),
    fc.array(tie('value'), { maxLength: 3 }),
    tie('object'),
  ),
  object: fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map((entries) => new Map(entries)),
}));

/** Gives a number below `count`. */
export type Choose = (count: number) => number;

export const chooser = fc.noShrink(fc.integer({ min: 1, max: 2 ** 31 - 2 }));

export function choices(seed: number): Choose {
  let state = seed;
  return (count) => {
    state = (state * 48271) % (2 ** 31 - 1);
    return state % count;
  };
}

/** One of the many JSON texts of a value: any key order, white space, escapes and notation of numbers. */
export function spell(given: Value, choose: Choose): string {
  const space = () => ['', '', ' ', '\r\n\t'][choose(4)];
  if (given instanceof Decimal) return spellNumber(given, choose);
  if (typeof given === 'string') return spellText(given, choose);
  if (Array.isArray(given)) return `[${given.map((item) => space() + spell(item, choose))}${space()}]`;
  if (!(given instanceof Map)) return String(given);
  const members: string[] = [];
  for (const [key, member] of given) {
    members.splice(choose(members.length + 1), 0, `${spellText(key, choose)}${space()}:${spell(member, choose)}`);
  }
  return `{${space()}${members}${space()}}`;
}

function spellText(given: string, choose: Choose): string {
  if (choose(3) > 0) return JSON.stringify(given);
  const escapes = given.split('').map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `"${escapes.join('')}"`;
}

function spellNumber({ digits, exponent }: Decimal, choose: Choose): string {
  if (digits === 0n) return ['0', '-0', '0.00', '0e99'][choose(4)] as string;
  const zeros = choose(3);
  const places = choose(4);
  const padded = `${digits < 0n ? -digits : digits}${'0'.repeat(zeros)}`.padStart(places + 1, '0');
  const point = padded.length - places;
  const power = exponent - BigInt(zeros - places);
  const marker = power < 0n ? 'e' : ['e', 'E+', 'e0'][choose(3)];
  const fraction = places > 0 ? `.${padded.slice(point)}` : '';
  return `${digits < 0n ? '-' : ''}${padded.slice(0, point)}${fraction}${power === 0n ? '' : `${marker}${power}`}`;
}

/** The value with one part, at any depth, replaced, removed or renamed. */
export function alter(given: Value, by: { value: Value; key: string }, choose: Choose): Value {
  if (Array.isArray(given) && given.length > 0 && choose(4) > 0) {
    const index = choose(given.length);
    return choose(4) === 0 ? given.toReversed() : given.with(index, alter(given[index] as Value, by, choose));
  }
  if (given instanceof Map && given.size > 0 && choose(4) > 0) {
    const copy = new Map(given);
    const [key, member] = [...given][choose(given.size)] as [string, Value];
    const way = choose(4);
    copy.delete(key);
    return way === 0 ? copy : way === 1 ? copy.set(by.key, member) : copy.set(key, alter(member, by, choose));
  }
  if (given instanceof Decimal && given.digits !== 0n && choose(2) === 0) {
    const { digits, exponent } = given;
    return choose(2) === 0 ? new Decimal(digits + 1n || 1n, exponent) : new Decimal(digits, exponent + 1n);
  }
  return typeof given === 'string' ? by.key : by.value;
}
