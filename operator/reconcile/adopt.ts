import { importAll } from '../import.ts';
import { NO_RECORD, type Offered } from '../import-one.ts';
import type { Listed } from '../inventory/inventory.ts';
import type { Operator } from '../operator.ts';
import { isSettled, keyOf } from './compare.ts';
import type { Progress } from './findings.ts';
import type { Reconciled } from './reconcile.ts';

/** No record has this stamp, so an import leaves it alone. */
const NO_STAMP = '';

/** Imports the `unknown`, and marks each difference that this ends. A record that has changed since is left alone. */
export async function adoptUnknown(
  operator: Operator,
  { inventory, records, differences, allBindings }: Reconciled,
  { broker, platform }: { broker: string; platform: string },
  progress: Progress,
): Promise<void> {
  const unknown = new Map(differences.filter(({ kind }) => kind === 'unknown').map((each) => [keyOf(each), each]));
  const isNews = (listed: Listed): boolean =>
    unknown.has(keyOf(listed)) || records.get(keyOf(listed))?.standing === 'importedUnfinished';
  const offer = (listed: Listed): Offered => {
    const seen = records.get(keyOf(listed));
    // What both have is offered too, for its names, and to note that its bindings are all known.
    const wanted = isNews(listed) || isSettled(listed, seen);
    return { ...listed, seen: wanted ? (seen?.stamp ?? NO_RECORD) : NO_STAMP };
  };
  const instances = inventory.instances.map(offer);
  await importAll(
    operator,
    { instances, bindings: inventory.bindings.filter(isNews).map(offer) },
    { broker, platform, withBindings: allBindings },
    {
      onProgress: (count) => progress('instances gone through for adoption', count, instances.length),
      onImported: (record) => Object.assign(unknown.get(keyOf(record)) ?? {}, { adopted: true }),
    },
  );
}
