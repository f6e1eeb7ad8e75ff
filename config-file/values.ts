import * as z from 'zod';
import { DAY, formatDuration, parseDuration } from './duration.ts';

/** A map with fixed keys. For an unknown key, the issue's message is the known ones, from which `unknown-key.ts` picks. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).join(' ');
  return z.strictObject(shape, { error: (issue) => (issue.code === 'unrecognized_keys' ? known : undefined) });
}

/** A map whose keys are all commented out has no value in YAML. This reads it as empty. */
export function orEmpty<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((value) => value ?? {}, schema);
}

/** A list of one may go without its brackets. */
export function listOf<Item extends z.ZodType>(item: Item) {
  return z.preprocess((value) => (value == null || Array.isArray(value) ? value : [value]), z.array(item));
}

export const text = z.string().min(1, 'is empty');

export const flag = z.stringbool({
  truthy: ['true', 'yes', 'on'],
  falsy: ['false', 'no', 'off'],
  error: 'must be true or false',
});

export function count(max: number) {
  return z
    .string()
    .refine((value) => /^[1-9]\d*$/.test(value) && Number(value) <= max, `must be a whole number from 1 to ${max}`)
    .transform(Number);
}

export function duration({ minMs = 1, maxMs = 3650 * DAY } = {}) {
  return z.string().transform((value, context) => {
    const ms = parseDuration(value);
    if (ms === undefined) context.addIssue(whyNoDuration(value));
    else if (ms < minMs) context.addIssue(`must be at least ${formatDuration(minMs)}`);
    else if (ms > maxMs) context.addIssue(`must be at most ${formatDuration(maxMs)}`);
    return ms ?? z.NEVER;
  });
}

function whyNoDuration(value: string): string {
  if (/^\d+(\.\d+)?$/.test(value)) return `needs a unit: write ${value}s for seconds or ${value}m for minutes`;
  return 'must be a duration such as 250ms, 90s, 5m, 1h30m or 7d';
}

export function url({ query }: { query: boolean }) {
  return z
    .string()
    .trim()
    .superRefine((value, context) => {
      const fault = urlFault(value, query);
      if (fault) context.addIssue(fault);
    });
}

function urlFault(value: string, query: boolean): string | undefined {
  if (!/^https?:\/\/[^/\s]\S*$/i.test(value))
    return 'must be a URL that starts with https:// or http://, without spaces';
  if (/^[^/]*\/\/[^/]*@/.test(value)) return 'must not hold a login; put that under "auth"';
  if (value.includes('#')) return 'must not have a fragment ("#")';
  if (value.includes('?') && !query) return 'must not have a query ("?")';
  if (!URL.canParse(value)) return 'has a host or port that is not valid';
  if (/\/v2\/catalog\/*$/.test(value)) return 'must end before "/v2/catalog", which the guard adds';
  return undefined;
}

/** A template's `${PASSWORD}` that nothing filled in would otherwise become a password that anyone can guess. */
const PLACEHOLDER = /^(\$\{[\w:.-]+\}|\(\([\w./-]+\)\)|\{\{.+\}\})$/;

const literal = text.refine(
  (value) => !PLACEHOLDER.test(value),
  'is a placeholder, and none is filled in; use { env: NAME }',
);

const source = section({
  secret: text.regex(/^[\w/+=.@:!-]*$/, "must be a secret's name or ARN").optional(),
  key: text.optional(),
  env: text.regex(/^[\w.-]*$/, 'must be the name of a variable, without "$" or "%"').optional(),
  file: text.refine((path) => !path.includes('\n'), 'must be a path, not the content').optional(),
}).transform(({ secret, key, env, file }, context) => {
  if (key !== undefined && secret === undefined) context.addIssue('has "key", which goes only with "secret"');
  else if ([secret, env, file].filter(Boolean).length !== 1)
    context.addIssue('needs exactly one of secret, env and file');
  else if (secret) return key ? { secret, key } : { secret };
  else if (env) return { env };
  else if (file) return { file };
  return z.NEVER;
});

/** A `file` path here is as written, relative to the config file's folder. */
export const secretValue = z.union([literal.transform((value) => ({ literal: value })), source]);
