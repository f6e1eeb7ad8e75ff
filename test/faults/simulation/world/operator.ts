import { type Decision, isSeenExisting, type ResourceRecord, stateOf } from '../../../../functions/lifecycle/index.ts';
import type { Services } from '../../../../functions/shared/services.ts';
import { DIRECT } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { PLAN, SERVICE } from './broker.ts';

export type Action =
  'retry' | 'abandon' | 'resolve' | 'import' | 'deleteById' | 'protect' | 'unprotect' | 'cancel' | 'wakeAfterResume';

const IN_USE = { refused: 'the operator finds it in use' };
const SIGNATURE = { by: 'operator', why: 'simulated' };

/** What an inventory says of a resource. Its platform is the adopter, unless it names another. */
interface Listed {
  platform?: string;
  ready?: true;
  /** The broker's name, where it has two. */
  route?: string;
}

/** Gives whether the action applied, or nothing if the command failed. */
export async function act(
  sim: Simulation,
  action: Action,
  key: string,
  listed: Listed = {},
): Promise<boolean | undefined> {
  const { product, ledger, time } = sim;
  const { protection } = sim.checker;
  const [instanceId = '', bindingId] = key.split('/');
  const { storedNames } = sim.deployment;
  const recorded = storedNames.filter((route) => sim.checker.table.recordFor({ route, key }));
  const broker = listed.route ?? (recorded.length > 1 ? sim.random.pick(recorded) : (recorded[0] ?? storedNames[0]));
  const resource = { broker, instanceId, bindingId };
  const platform = listed.platform ?? sim.settings.platforms.find(({ adopter }) => adopter)?.name ?? '';
  const rule = (services: Services, record: ResourceRecord | undefined): Decision => {
    const found = { resource, platform, serviceId: SERVICE, planId: PLAN, ready: listed.ready };
    if (action === 'import')
      return product.importInstance(
        record,
        found,
        SIGNATURE,
        product.contextFor(services, services.config.brokers[0], PLAN),
      );
    return record ? product[action](record, SIGNATURE, product.contextOf(services, record)) : { refused: 'no record' };
  };

  let applied = false;
  let decided: { at: number; record?: ResourceRecord };
  const answered = await sim
    .invoke('operator', key, ({ services }) =>
      product.updateRecord(services, resource, (record) => {
        const ruling = action === 'deleteById' && isFoundInUse(sim, key, record) ? IN_USE : rule(services, record);
        applied = !('refused' in ruling);
        sim.trace(
          key,
          'operator',
          () => `${action} ${key}${'refused' in ruling ? `, refused: ${ruling.refused}` : ''}`,
        );
        if ('refused' in ruling) return record;
        decided = { at: time.now, record };
        const done = action === 'resolve' && record && stateOf(record) !== 'leaked' ? 'review' : action;
        ledger.of(key).acted[done] = time.now;
        if (action === 'unprotect') protection.lifting(key);
        if (action === 'resolve') tidyUp(sim, key, broker, ruling);
        return ruling;
      }),
    )
    .then(
      () => true,
      () => false,
    );
  if (applied && answered) {
    sim.count('operator', action);
    if (action === 'cancel') protection.cancelled(key, decided.record?.operation?.id);
    if (action === 'cancel' || action === 'protect') protection.protected(key, decided.at);
  }
  return answered ? applied : undefined;
}

/** `delete` is an order, so an operator looks at the broker first. What the guard has seen in use it must refuse by itself. */
function isFoundInUse({ ledger, platforms }: Simulation, key: string, record: ResourceRecord | undefined): boolean {
  if (isSeenExisting(record)) return false;
  // While platforms call the broker directly, any id may be coming into use.
  if (platforms.some(({ route }) => route === DIRECT)) return true;
  return ledger.present(key).some((thing) => thing.inUse || ledger.isOlder(thing));
}

/** Before `resolve` an operator looks at the broker, and removes what no platform has. Of two copies, the later one stays. */
function tidyUp(sim: Simulation, key: string, route: string, resolved: ResourceRecord): void {
  const { ledger, checker, broker } = sim;
  const present = ledger.present(key);
  // A create under another name that has sent nothing yet has made nothing.
  const hasSent = (name: string): boolean => ledger.of(key).calls.some(({ request }) => request?.route === name);
  const records = checker.table
    .all(key)
    .filter(({ broker, state }) => state !== 'creating' || broker === route || hasSent(broker));
  const states = records.map((shown) => (shown.broker === route ? stateOf(resolved) : shown.state));
  const wanted = states.some((state) => ['ready', 'creating', 'updating', 'deleting'].includes(state));
  const kept = present.filter((thing) => checker.platformHas(thing) || (wanted && thing === present.at(-1)));
  for (const thing of kept) thing.kept = checker.platformHas(thing);
  broker.removeByHand(key, kept.slice(-1));
}

/** `reconcile --adopt` for every platform. An operator runs it again until it gives an answer. */
export async function importInventory(sim: Simulation): Promise<void> {
  const { ledger, checker, time } = sim;
  const has = (key: string) => ledger.present(key).findLast((thing) => checker.platformHas(thing));
  for (const key of [...ledger.histories.keys()].sort()) {
    const thing = has(key);
    if (!thing) continue;
    const listed = { platform: thing.madeBy?.platform, ready: true } as const;
    while ((await act(sim, 'import', key, listed)) === undefined) await time.sleep(5000);
    ledger.of(key).listedAt = time.now;
  }
}

export async function pause(sim: Simulation, forMs: number): Promise<void> {
  sim.trace('', 'operator', () => 'pause');
  sim.count('operator', 'pause');
  await sim.deployment.observer().store.pause(sim.deployment.storedNames[0], { at: sim.time.now, ...SIGNATURE });
  await sim.time.sleep(forMs);
  await resume(sim);
}

export async function resume(sim: Simulation): Promise<void> {
  sim.trace('', 'operator', () => 'resume');
  const { deployment } = sim;
  await deployment.observer().store.resume(deployment.storedNames[0]);
  const brokerName = deployment.config.brokers[0].name;
  await sim.invoke('operator', '', ({ services }) => sim.product.handOn(services, brokerName)).catch(() => {});
}
