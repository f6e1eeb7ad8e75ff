import { isGone, type ResourceRecord, running, stateOf } from '../../functions/lifecycle/index.ts';
import { type ImportOrder, type ImportReport, importAll } from '../../operator/import.ts';
import { CommandError } from '../errors.ts';
import { table } from '../layout.ts';
import { json, print, warn } from '../output.ts';
import { counted } from '../words.ts';
import { type CommonOptions, named, operatorOf, withGuard } from './connection.ts';
import { readImportFile } from './import-file.ts';
import { stateCell, summaryOf } from './summary.ts';

type ImportOptions = CommonOptions & ImportOrder & { reason?: string };

const PROGRESS_LINE_EVERY = 1000;
const LISTED_LEFT = 50;

export async function importFile(path: string, options: ImportOptions): Promise<void> {
  const { listed, userProvided, warnings } = readImportFile(path);
  const { broker, platform, dryRun = false } = options;
  await withGuard(options, async (connection) => {
    if (!named('platform', platform, connection.services.config.platforms).brokers.includes(broker))
      throw new CommandError('usage', `Platform ${platform} may not use broker ${broker}.`);
    for (const warning of warnings) warn(warning);

    const operator = await operatorOf(connection, options.reason);
    const report = await importAll(operator, listed, options, progress(listed.length)).catch((error: unknown) => {
      if (!dryRun) warn('The import stopped early. It is safe to run it again.');
      throw error;
    });
    if (!options.json) return print(describe(report, userProvided, options));
    const left = report.left.map((record) => ({ ...summaryOf(record), why: whyLeft(record, options) }));
    print([json({ dryRun, ...report, userProvided, left })]);
  });
}

/** One line that is rewritten on a terminal, and a line now and then in a log. */
function progress(total: number): (count: number) => void {
  return (count) => {
    const text = `${count.toLocaleString('en-US')} of ${counted(total, 'instance')}`;
    if (process.stderr.isTTY) process.stderr.write(count < total ? `${text}\r` : '\x1b[K');
    else if (count % PROGRESS_LINE_EVERY === 0) console.error(text);
  };
}

function describe(report: ImportReport, userProvided: number, options: ImportOptions): string[] {
  const { imported, reassigned, reassignedBindings, known, left } = report;
  const { broker, platform, dryRun } = options;
  const moved = `${counted(reassigned, 'instance')} and ${counted(reassignedBindings, 'binding')}`;
  const rows = left
    .slice(0, LISTED_LEFT)
    .map((record) => [record.instanceId, stateCell(stateOf(record)), whyLeft(record, options)]);
  return [
    `${dryRun ? 'Would import' : 'Imported'} ${counted(imported, 'instance')} at broker ${broker} for platform ${platform}.`,
    options.reassign ? `${dryRun ? 'Would reassign' : 'Reassigned'} ${moved}.` : [],
    known > 0 ? `Known already: ${counted(known, 'instance')}.` : [],
    userProvided > 0 ? `Skipped: ${counted(userProvided, 'user-provided instance')}.` : [],
    left.length > 0
      ? [`Left as they are: ${counted(left.length, 'instance')}.`, '', ...table(['INSTANCE', 'STATE', 'WHY'], rows)]
      : [],
    left.length > rows.length ? `and ${left.length - rows.length} more, which --json lists` : [],
    dryRun ? 'Nothing was changed.' : [],
  ].flat();
}

function whyLeft(record: ResourceRecord, { platform, reassign }: ImportOrder): string {
  if (isGone(record)) return 'It was deleted through the guard.';
  if (record.owner !== platform) {
    if (!reassign) return `It belongs to platform ${record.owner}. --reassign changes that.`;
    if (running(record)) return `Platform ${record.owner} has an operation under way. Import it again afterwards.`;
  }
  if (record.status.is === 'ready') return 'The file has this id in another letter case.';
  return 'It is not ready. An inventory that has it as ready would adopt it.';
}
