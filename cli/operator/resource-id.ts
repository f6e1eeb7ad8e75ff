import type { ResourceRecord } from '../../functions/lifecycle/index.ts';
import { stateOf } from '../../functions/lifecycle/index.ts';
import { find } from '../../operator/records.ts';
import { CommandError } from '../errors.ts';
import { shellWord } from '../words.ts';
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

/** A command that names exactly this resource, ready to paste. */
export function commandFor({ target }: Connection, name: string, record: ResourceRecord, ...more: string[]): string {
  const id = record.bindingId ?? record.instanceId;
  const flags = [...flagsOf(record), ...target.flags, ...more];
  return ['osb-guard', name, ...(id.startsWith('-') ? [...flags, '--', id] : [id, ...flags])].map(shellWord).join(' ');
}

function flagsOf({ broker, instanceId, bindingId }: ResourceRecord): string[] {
  return ['--broker', broker, ...(bindingId === undefined ? [] : ['--instance', instanceId])];
}
