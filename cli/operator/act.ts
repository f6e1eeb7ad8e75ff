import { type Decision, type ResourceRecord, retryDeletes, stateOf } from '../../functions/lifecycle/index.ts';
import { locationName } from '../../functions/osb/location.ts';
import { nameOf } from '../../functions/shared/command-line.ts';
import { act, foresee, type ResourceAction } from '../../operator/actions.ts';
import { confirm } from '../confirm.ts';
import { CommandError } from '../errors.ts';
import { json, print, warn } from '../output.ts';
import { oneLine } from '../terminal.ts';
import { type CommonOptions, type Connection, operatorOf, withGuard } from './connection.ts';
import { EFFECTS } from './effects.ts';
import { findOne } from './resource-id.ts';
import { summaryOf } from './summary.ts';

export interface ActOptions extends CommonOptions {
  instance?: string;
  reason?: string;
  yes?: boolean;
  dryRun?: boolean;
}

export const DONE: Record<ResourceAction, string> = { retry: 'Retried', abandon: 'Abandoned', resolve: 'Resolved' };

export function actOnOne(action: ResourceAction, id: string, options: ActOptions): Promise<void> {
  return withGuard(options, async (connection) => {
    const seen = await findOne(connection, id, options);
    const operator = await operatorOf(connection, options.reason);
    const allowed = (decision: Decision): ResourceRecord => {
      if (!('refused' in decision)) return decision;
      throw new CommandError('refused', `Can't ${action} ${nameOf(seen)} (${stateOf(seen)}): ${decision.refused}.`);
    };

    const effect = EFFECTS[action](seen, allowed(foresee(operator, action, seen)));
    const location = locationName(seen.location ?? {});
    const subject = `${nameOf(seen)}${location && ` (${location})`} at broker ${seen.broker}`;
    const preview = [oneLine(`The ${subject} is ${stateOf(seen)}.`), `${action}: ${effect}`];
    if (options.dryRun) return print(options.json ? [json(summaryOf(seen))] : [...preview, 'Nothing was changed.']);
    console.error(preview.join('\n'));
    if (asksFirst(action, seen)) await confirm(options);

    const after = allowed((await act(operator, action, seen)).after);
    print([options.json ? json(summaryOf(after)) : `${DONE[action]}. It is now ${stateOf(after)}.`]);
    if (after.work) await warnIfPaused(connection, after.broker);
  });
}

/** A retry that only ends a wait does what the guard would have done anyway. */
export function asksFirst(action: ResourceAction, record: ResourceRecord): boolean {
  return action !== 'retry' || retryDeletes(record);
}

export async function warnIfPaused({ services }: Connection, broker: string): Promise<void> {
  if (await services.store.pauseOf(broker))
    warn(`Broker ${broker} is paused, and gets no changing call until it is resumed.`);
}
