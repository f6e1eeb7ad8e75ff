import { type KeyUse, keyUses } from '../../operator/keys.ts';
import { resealAll } from '../../operator/reseal.ts';
import { EXIT } from '../errors.ts';
import { type Cell, countCell, table } from '../layout.ts';
import { json, print, warn } from '../output.ts';
import { withCount } from '../progress.ts';
import { oneLine } from '../terminal.ts';
import { counted, iso, minuteOf } from '../words.ts';
import { type CommonOptions, operatorOf } from './connection.ts';
import { withPatientGuard } from './inventory.ts';

/** How far back DynamoDB can restore a table. */
const RECOVERY_MS = 35 * 86_400_000;
const LISTED_FAILURES = 20;

export function keys(action: 'reseal' | undefined, options: CommonOptions & { reason?: string }): Promise<void> {
  return withPatientGuard(options, async (connection) => {
    const operator = action && (await operatorOf(connection, options.reason));
    const resealed =
      operator &&
      (await withCount('items resealed or passed', (count) => resealAll(operator, count)).catch((error: unknown) => {
        warn('Resealing stopped early. It is safe to run it again.');
        throw error;
      }));
    const { failures = [] } = resealed ?? {};
    for (const { pk, sk, why } of failures.slice(0, LISTED_FAILURES))
      warn(`Not all of ${pk} ${sk} was resealed. ${why}`);
    if (failures.length > 0) process.exitCode = EXIT.failure;

    const uses = await withCount('items counted', (count) => keyUses(connection.services, count));
    const backupsUntil = connection.services.clock.now() + RECOVERY_MS;
    if (options.json) {
      const all = uses.map((use) => ({ ...use, mayBeUsedUntil: iso(use.mayBeUsedUntil) }));
      return print([json(resealed ? { ...resealed, keys: all } : all)]);
    }
    const rows = uses.map((use): Cell[] => [
      use.name,
      countCell(use.sealed),
      countCell(use.fingerprints),
      verdictOn(use),
    ]);
    print([
      ...(resealed ? [oneLine(`Resealed ${counted(resealed.items, 'item')} with key ${resealed.key}.`), ''] : []),
      ...table(['KEY', 'SEALED', 'FINGERPRINTS', 'SAFE TO REMOVE'], rows),
      ...(uses.some(({ current }) => current === false) ? backupWords(options, backupsUntil) : []),
    ]);
  });
}

function verdictOn({ current, inRing, safeToRemove, sealed, fingerprints, mayBeUsedUntil }: KeyUse): Cell {
  if (current === undefined) return "unknown: you can't read the key ring";
  if (current) return 'no: it is the current key';
  if (!inRing) return { text: 'it is missing from the ring, and still needed: put it back', style: 'red' };
  if (safeToRemove) return { text: 'yes', style: 'green' };
  if (sealed + fingerprints > 0) return 'no: run keys reseal';
  return `not yet: a function may seal with it until ${minuteOf(mayBeUsedUntil ?? 0)} UTC. Ask again then`;
}

function backupWords({ stack }: CommonOptions, until: number): string[] {
  const kept = stack === undefined ? '' : `, and for point-in-time recovery until ${iso(until).slice(0, 10)} at least`;
  return [
    '',
    `A backup opens only with the keys of its time. Keep a copy of a removed key for as long as such a backup${kept}.`,
  ];
}
