import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../../config-file/duration.ts';

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:?\d\d)?)?$/i;

/** A time in the past, from a duration before now or a date. Without a zone that is in UTC, like the times printed. */
export function parseSince(text: string): number {
  const agoMs = parseDuration(text);
  if (agoMs !== undefined) return Date.now() - agoMs;
  const [, day, time = '00:00', zone = 'Z'] = DATE.exec(text.trim()) ?? [];
  const at = Date.parse(`${day}T${time}${/^[+-]/.test(zone) ? zone : 'Z'}`);
  // `Date` takes 31 February for a day in March.
  if (Number.isNaN(at) || new Date(`${day}`).toISOString().slice(0, 10) !== day)
    throw new InvalidArgumentError(
      'It is a duration such as 12h or 7d, or a date such as 2026-01-31 or 2026-01-31T09:00Z.',
    );
  if (at > Date.now()) throw new InvalidArgumentError('It is in the future.');
  return at;
}
