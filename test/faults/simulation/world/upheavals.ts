import { instanceOf, isBinding, type Thing } from '../ledger.ts';
import { BROKER, configOf, NEW_NAME } from '../settings.ts';
import type { Simulation } from '../simulation.ts';
import { act, resume } from './operator.ts';

// What an operator does to the guard itself, at most once in a run.

export type Upheaval = 'restore' | 'renameStoredAs' | 'rename' | 'secondName';

const QUIET_WITHIN_MS = 2 * 3_600_000;

export async function restoreSometime(sim: Simulation): Promise<void> {
  const { time, random, checker } = sim;
  await time.sleep(random.span(1000, 300_000));
  // A table that the guard has never used can't know that it was restored.
  if (checker.records.size > 0) await restore(sim, time.sleep(random.span(5000, 600_000)));
}

/** Backs up the table now, and restores that copy after `meanwhile`. Then imports what the platforms have, and resumes. */
export async function restore(sim: Simulation, meanwhile: Promise<unknown>): Promise<void> {
  const { time, random, ledger, checker, settings } = sim;
  const backup = sim.deployment.table.backUp();
  const recorded = new Set(checker.records.keys());
  sim.trace('', 'operator', () => 'backs up the table');
  await meanwhile;

  sim.trace('', 'operator', () => 'RESTORES the table');
  sim.count('operator', 'restore');
  sim.deployment.restore(backup);
  const inventory = [...ledger.histories.keys()].sort().flatMap((key) => ledger.present(key));
  for (const thing of inventory) thing.listed = checker.platformHas(thing);
  // Long enough for every call of the old deployment to have ended.
  await time.sleep(settings.policy.callTimeoutMs + settings.policy.settleForMs + random.span(60_000, 200_000));

  for (const thing of inventory) {
    thing.listed &&= checker.platformHas(thing) && (!isBinding(thing.key) || isUnderListed(inventory, thing));
    // A binding that the restored table has never heard of must be safe without an import.
    if (thing.listed && (!isBinding(thing.key) || recorded.has(thing.key))) await importListed(sim, thing);
  }
  await resume(sim);
}

/** Deploys a config in which the broker has a new name and keeps its records. Work may be under way. */
export async function renameStoredAs(sim: Simulation): Promise<void> {
  await sim.time.sleep(sim.random.span(1000, 400_000));
  sim.trace('', 'operator', () => 'RENAMES the broker, with storedAs');
  sim.count('operator', 'renameStoredAs');
  sim.deployment.deploy(configOf(sim.settings, [{ name: NEW_NAME, storedAs: BROKER }]));
}

/** Once nothing is under way, platforms turn to a name for the same URL under which there are no records. */
export async function turnToNewName(sim: Simulation, upheaval: 'rename' | 'secondName'): Promise<void> {
  const { time, ledger } = sim;
  for (const until = time.now + QUIET_WITHIN_MS; !sim.isQuiet(1); await time.sleep(30_000))
    if (time.now > until) return;
  sim.trace('', 'operator', () => `MOVES to a new name: ${upheaval}`);
  sim.count('operator', upheaval);
  const names = upheaval === 'rename' ? [NEW_NAME] : [NEW_NAME, BROKER];
  sim.deployment.deploy(
    configOf(
      sim.settings,
      names.map((name) => ({ name })),
    ),
  );
  for (const key of ledger.histories.keys()) ledger.forgottenAt.set(instanceOf(key), time.now);
  await time.sleep(1);
}

function isUnderListed(inventory: Thing[], binding: Thing): boolean {
  return inventory.some(({ key, listed }) => listed && key === instanceOf(binding.key));
}

/** An operator runs the command again until it gives an answer. */
async function importListed(sim: Simulation, { key, madeBy }: Thing): Promise<void> {
  while ((await act(sim, 'import', key, { platform: madeBy?.platform, ready: true })) === undefined)
    await sim.time.sleep(5000);
  sim.ledger.of(key).listedAt = sim.time.now;
}
