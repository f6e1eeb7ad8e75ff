import type * as z from 'zod';
import type { Faults, Path } from './faults.ts';
import { fileSchema, type WrittenFile } from './schema.ts';
import { QUOTE_IT } from './syntax.ts';
import type { Tree } from './tree.ts';
import { unknownKey } from './unknown-key.ts';

interface Checked {
  tree: Tree;
  faults: Faults;
}

/** Checks keys and values against the schema. No message quotes a value, since any value may be a misplaced secret. */
export function checkForm(tree: Tree, faults: Faults): WrittenFile {
  const result = fileSchema.safeParse(tree, { error: predicateOf });
  if (result.success) return result.data;
  for (const issue of result.error.issues) report(issue, [], { tree, faults });
  throw faults.toError();
}

function predicateOf(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'is missing';
  if (issue.input === null) return 'has no value';
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`;
  if (issue.code !== 'invalid_type') return 'is not valid';
  return issue.expected === 'string' ? 'must be a single value, not a list or a map' : 'must be a map of "key: value"';
}

function report(issue: z.core.$ZodIssue, parent: Path, file: Checked): void {
  const { tree, faults } = file;
  const path = [...parent, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    for (const key of issue.keys)
      faults.onLine(faults.lineOf([...path, key]), unknownKey(key, path, issue.message, tree));
  } else if (issue.code === 'invalid_union') {
    reportSecretValue(issue, path, file);
  } else {
    faults.at(path, issue.message);
  }
}

/** A secret may be text or a map, and Zod reports on both. For a map with a wrong key, "must be text" would mislead. */
function reportSecretValue(issue: z.core.$ZodIssueInvalidUnion, path: Path, file: Checked): void {
  const { faults } = file;
  const written = issue.errors.find(
    (issues) => !issues.some(({ code, path }) => code === 'invalid_type' && !path.length),
  );
  if (written) for (const inner of written) report(inner, path, file);
  else if (issue.message === 'is missing') faults.at(path, issue.message);
  else faults.at(path, `needs text, { secret }, { env } or { file }; if the text starts with punctuation, ${QUOTE_IT}`);
}
