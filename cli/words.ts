export { counted } from '../functions/support/text.ts';

const UNITS: [name: string, ms: number][] = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
];

/** Such as "3m 20s ago" or "in 6d 23h". */
export function relative(at: number | string, now: number): string {
  const aheadMs = new Date(at).getTime() - now;
  // Rounded up, as polls say it, so that what is still to come is never "now".
  const ms = Math.abs(Math.ceil(aheadMs / 1000) * 1000);
  const first = UNITS.findIndex(([, size]) => ms >= size);
  if (first === -1) return 'now';
  const parts = UNITS.slice(first, first + 2).flatMap(([name, size], index) => {
    const amount = Math.floor((index === 0 ? ms : ms % (UNITS[first]?.[1] ?? 1)) / size);
    return amount > 0 ? [`${amount}${name}`] : [];
  });
  return aheadMs > 0 ? `in ${parts.join(' ')}` : `${parts.join(' ')} ago`;
}

/** Such as "0.4s" or "3m 20s". */
export function duration(ms: number): string {
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : relative(ms, 0).replace('in ', '');
}

export function minuteOf(at: number): string {
  return iso(at).slice(0, 16).replace('T', ' ');
}

export function iso(at: number): string;
export function iso(at: number | undefined): string | undefined;
export function iso(at: number | undefined): string | undefined {
  return at === undefined ? undefined : new Date(at).toISOString();
}
