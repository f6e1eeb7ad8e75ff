import { hasGoal, isOperating } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { CLEAN_UP } from './clean-up.ts';
import { CREATE } from './create.ts';
import { REBIND } from './credentials.ts';
import { DELETE } from './delete.ts';
import type { Calling, DeleteRules, GoalRules } from './rules.ts';
import { UPDATE } from './update.ts';

export const GOALS = { create: CREATE, update: UPDATE, delete: DELETE, cleanUp: CLEAN_UP };

export function isCalling(record: ResourceRecord): record is Calling {
  const goal = record.work?.goal;
  return goal === 'cleanUp' || (goal !== undefined && goal !== 'followUp' && isOperating(record, goal));
}

// TypeScript can't tell that a record's goal picks the table for that very record, hence the two casts.

export function rulesFor(record: Calling): GoalRules<Calling> {
  return (record.work.step.is === 'rebind' ? REBIND : GOALS[record.work.goal]) as GoalRules<Calling>;
}

export function deleteRulesFor(record: Calling): DeleteRules<Calling> | undefined {
  const deleting = hasGoal(record, 'delete') || hasGoal(record, 'cleanUp');
  return deleting ? (rulesFor(record) as DeleteRules<Calling>) : undefined;
}
