const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: [names: RegExp, ms: number][] = [
  [/^(ms|msecs?|millis|milliseconds?)$/i, 1],
  [/^(s|secs?|seconds?)$/i, SECOND],
  // Lower case only: whoever writes `1M` may mean a month.
  [/^m$/, MINUTE],
  [/^(mins?|minutes?)$/i, MINUTE],
  [/^(h|hrs?|hours?)$/i, HOUR],
  [/^(d|days?)$/i, DAY],
  [/^(w|weeks?)$/i, 7 * DAY],
];

const PART = /(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*/giy;

/** Whole milliseconds, or `undefined` if the text is no duration. Only zero may go without a unit. */
export function parseDuration(text: string): number | undefined {
  const trimmed = text.trim();
  if (trimmed === '0') return 0;
  let totalMs = 0;
  let length = 0;
  for (const [part, amount, unit = ''] of trimmed.matchAll(PART)) {
    const unitMs = UNITS.find(([names]) => names.test(unit))?.[1];
    if (unitMs === undefined) return undefined;
    totalMs += Number(amount) * unitMs;
    length += part.length;
  }
  return length > 0 && length === trimmed.length ? Math.round(totalMs) : undefined;
}

export function formatDuration(ms: number): string {
  const units = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND });
  const [unit, unitMs] = units.find(([, size]) => ms % size === 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}
