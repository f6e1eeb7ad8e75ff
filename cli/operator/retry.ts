import { stateOf } from '../../functions/lifecycle/index.ts';
import { type Acted, retryAll } from '../../operator/actions.ts';
import { CommandError } from '../errors.ts';
import { table } from '../layout.ts';
import { json, print } from '../output.ts';
import { counted } from '../words.ts';
import { type ActOptions, actOnOne, warnIfPaused } from './act.ts';
import { operatorOf, withGuard } from './connection.ts';
import { EFFECTS } from './effects.ts';
import { stateCell, summaryOf } from './summary.ts';

export async function retry(id: string | undefined, options: ActOptions): Promise<void> {
  if (id !== undefined) return actOnOne('retry', id, options);
  const { broker, dryRun } = options;
  // With --instance, a forgotten binding id must not turn into a retry of the whole broker.
  if (broker === undefined || options.instance !== undefined)
    throw new CommandError('usage', 'Give an id, or only --broker to retry everything at that broker.');

  await withGuard(options, async (connection) => {
    const acted = await retryAll(await operatorOf(connection, options.reason), broker, dryRun);
    print(options.json ? [json(acted.map(toJson))] : report(acted, dryRun));
    if (acted.length > 0) await warnIfPaused(connection, broker);
  });
}

function report(acted: Acted[], dryRun: boolean | undefined): string[] {
  if (acted.length === 0) return ['Nothing is waiting, held or leaked.'];
  const rows = acted.map(({ before, after }) => [
    before.instanceId,
    before.bindingId,
    stateCell(stateOf(before)),
    'refused' in after ? `Left: ${after.refused}.` : EFFECTS.retry(before, after),
  ]);
  const left = acted.filter(({ after }) => 'refused' in after).length;
  const retried = counted(acted.length - left, 'resource');
  const total = dryRun
    ? `Would retry ${retried} and leave ${left}. Nothing was changed.`
    : `Retried ${retried} and left ${left}.`;
  return [...table(['INSTANCE', 'BINDING', 'STATE', 'RETRY'], rows), '', total];
}

function toJson({ before, after }: Acted): object {
  return {
    ...summaryOf(before),
    retried: !('refused' in after),
    refused: 'refused' in after ? after.refused : undefined,
  };
}
