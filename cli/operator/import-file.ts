import { readTextFile, whyUnreadable } from '../../functions/config/text-file.ts';
import { idFault } from '../../functions/osb/ids.ts';
import { clip } from '../../functions/support/text.ts';
import type { Listed } from '../../operator/import.ts';
import { CommandError } from '../errors.ts';
import { oneLine } from '../terminal.ts';
import type { Parsed } from './import-entry.ts';
import { readCfPages } from './import-json.ts';
import { readIdLines } from './import-lines.ts';

const NAMED_FAULTS = 20;

/** The distinct instances in a file. Any fault stops the import: a misread id leaves the real one unprotected. */
export function readImportFile(path: string): Omit<Parsed, 'entries'> & { listed: Listed[] } {
  // Files that were joined have a byte-order mark at the start of each.
  const text = read(path).replaceAll('\ufeff', '');
  const { entries, ...rest } = /^\s*[{[]/.test(text) ? readCfPages(text) : readIdLines(text);
  const seen = new Map<string, Listed & { where: string }>();
  const faults: string[] = [];
  for (const entry of entries) {
    const fault = 'fault' in entry ? entry.fault : faultOf(entry.instanceId, seen.get(entry.instanceId.toLowerCase()));
    if (fault) faults.push(oneLine(`${path}: ${entry.where}: ${fault}`));
    else if ('instanceId' in entry) seen.set(entry.instanceId.toLowerCase(), entry);
  }
  if (faults.length > 0) {
    const more = faults.length > NAMED_FAULTS ? [`and ${faults.length - NAMED_FAULTS} more`] : [];
    throw new CommandError('usage', [...faults.slice(0, NAMED_FAULTS), ...more, 'Nothing was imported.'].join('\n'));
  }
  if (seen.size === 0 && rest.userProvided === 0) throw new CommandError('usage', `${path} holds no ids.`);
  return {
    ...rest,
    listed: [...seen.values()].map(({ instanceId, location, ready }) => ({ instanceId, location, ready })),
  };
}

function read(path: string): string {
  try {
    return readTextFile(path);
  } catch (error) {
    throw new CommandError('usage', `${path} ${whyUnreadable(error)}.`);
  }
}

function faultOf(id: string, earlier: (Listed & { where: string }) | undefined): string | undefined {
  const fault = idFault(id);
  const quoted = `"${clip(id, 80)}"`;
  if (fault) return `${quoted} is no id: an id ${fault}`;
  if (id.includes('\ufffd')) return `${quoted} is not UTF-8. Save the file as UTF-8`;
  if (earlier && earlier.instanceId !== id)
    return `${quoted} differs only in letter case from the id at ${earlier.where}`;
  return undefined;
}
