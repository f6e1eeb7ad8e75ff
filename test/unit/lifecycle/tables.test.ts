import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ADMISSIONS } from '../../../functions/lifecycle/admission/admit.ts';
import { ON_DOUBT } from '../../../functions/lifecycle/goals/create.ts';
import { REBIND } from '../../../functions/lifecycle/goals/credentials.ts';
import { LOOK_UPS } from '../../../functions/lifecycle/goals/look-up.ts';
import { GOALS } from '../../../functions/lifecycle/goals/tables.ts';
import { IMPORTS } from '../../../functions/lifecycle/interventions/import.ts';
import { DELETE_PATHS } from '../../../functions/lifecycle/origin.ts';

const IN_CODE = {
  DELETE_PATHS,
  PUT: ADMISSIONS.create,
  PATCH: ADMISSIONS.update,
  DELETE: ADMISSIONS.delete,
  IMPORTS,
  LOOK_UPS,
  'CREATE.verdicts': GOALS.create.verdicts,
  'CREATE.polls': GOALS.create.polls,
  ON_DOUBT,
  'REBIND.verdicts': REBIND.verdicts,
  'UPDATE.verdicts': GOALS.update.verdicts,
  'UPDATE.polls': GOALS.update.polls,
  'DELETE.verdicts': GOALS.delete.verdicts,
  'DELETE.polls': GOALS.delete.polls,
  'CLEAN_UP.verdicts': GOALS.cleanUp.verdicts,
  'CLEAN_UP.polls': GOALS.cleanUp.polls,
  'CLEAN_UP.createChecks': GOALS.cleanUp.createChecks,
};

const page = readFileSync(new URL('../../../docs/behaviour.md', import.meta.url), 'utf8');

/** Each table with a name in its corner, and the names in its first column. */
const IN_DOCS = Object.fromEntries(
  [...page.matchAll(/^\| `([A-Z][\w.]+)` \|.*\n\|[-|]+\n((?:\|.*\n)+)/gm)].map(([, name, rows]) => [
    name,
    rows.match(/^\|[^|]+/gm).flatMap((cell) => cell.match(/(?<=`)[\w-]+(?=`)/g)),
  ]),
);

it('the docs name the same tables as the code', () => {
  expect(Object.keys(IN_DOCS).sort()).toEqual(Object.keys(IN_CODE).sort());
});

it.each(Object.entries(IN_CODE))('%s has the same rows in both', (name, table) => {
  expect(IN_DOCS[name].toSorted()).toEqual(Object.keys(table).sort());
});
