import { type Decision, type ResourceRecord, stateOf } from '../../../../functions/lifecycle/index.ts';
import type { Services } from '../../../../functions/shared/services.ts';
import type { Simulation } from '../simulation.ts';
import { PLAN, SERVICE } from './broker.ts';

export type Action = 'retry' | 'abandon' | 'resolve' | 'import';

const SIGNATURE = { by: 'operator', why: 'simulated' };

/** What an inventory says of a resource. Its platform is the adopter, unless it names another. */
interface Listed {
  platform?: string;
  ready?: true;
}

/** Gives whether the action applied, or nothing if the command failed. */
export async function act(
  sim: Simulation,
  action: Action,
  key: string,
  listed: Listed = {},
): Promise<boolean | undefined> {
  const { product, ledger, time } = sim;
  const [instanceId = '', bindingId] = key.split('/');
  const resource = { broker: sim.deployment.storedName, instanceId, bindingId };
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
  const answered = await sim
    .invoke('operator', key, ({ services }) =>
      product.updateRecord(services, resource, (record) => {
        const ruling = rule(services, record);
        applied = !('refused' in ruling);
        sim.trace(
          key,
          'operator',
          () => `${action} ${key}${'refused' in ruling ? `, refused: ${ruling.refused}` : ''}`,
        );
        if ('refused' in ruling) return record;
        const done = action === 'resolve' && record && stateOf(record) !== 'leaked' ? 'review' : action;
        ledger.of(key).acted[done] = time.now;
        if (done === 'resolve') sim.broker.removeByHand(key);
        else if (done === 'review' && record?.review?.reason === 'mayBeTwo')
          sim.broker.removeByHand(key, stateOf(record) === 'deleted' ? undefined : ledger.present(key).at(-1));
        return ruling;
      }),
    )
    .then(
      () => true,
      () => false,
    );
  if (applied && answered) sim.count('operator', action);
  return answered ? applied : undefined;
}

export async function pause(sim: Simulation, forMs: number): Promise<void> {
  sim.trace('', 'operator', () => 'pause');
  sim.count('operator', 'pause');
  await sim.deployment.observer().store.pause(sim.deployment.storedName, { at: sim.time.now, ...SIGNATURE });
  await sim.time.sleep(forMs);
  await resume(sim);
}

export async function resume(sim: Simulation): Promise<void> {
  sim.trace('', 'operator', () => 'resume');
  await sim.deployment.observer().store.resume(sim.deployment.storedName);
  const { brokerName } = sim.deployment;
  await sim.invoke('operator', '', ({ services }) => sim.product.handOn(services, brokerName)).catch(() => {});
}
