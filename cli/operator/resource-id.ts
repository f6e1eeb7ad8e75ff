import type { ResourceRecord } from '../../functions/lifecycle/index.ts';
import { stateOf } from '../../functions/lifecycle/index.ts';
import { commandLine, flagsOf } from '../../functions/shared/command-line.ts';
import { shellWord } from '../../functions/support/text.ts';
import { find } from '../../operator/records.ts';
import { CommandError } from '../errors.ts';
import type { Connection } from './connection.ts';

const NAMED_MATCHES = 10;

export async function findOne(
  { services }: Connection,
  id: string,
  { broker, instance }: { broker?: string; instance?: string },
): Promise<ResourceRecord> {
  const found = await find(services, { id, broker, instance });
  const [first] = found;
  if (!first) {
    const what = instance === undefined ? `instance or binding "${id}"` : `binding "${id}" of instance "${instance}"`;
    throw new CommandError('notFound', `The guard has no record of ${what}${broker ? ` at broker ${broker}` : ''}.`);
  }
  if (found.length === 1) return first;
  const choices = found
    .slice(0, NAMED_MATCHES)
    .map((record) => `  ${flagsOf(record).map(shellWord).join(' ')}  (${stateOf(record)})`);
  throw new CommandError(
    'usage',
    [`${found.length} resources have the id "${id}". Add one of:`, ...choices].join('\n'),
  );
}

export function commandFor({ target }: Connection, name: string, record: ResourceRecord, ...more: string[]): string {
  return commandLine(name, record, [...target.flags, ...more]);
}
