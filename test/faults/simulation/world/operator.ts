import type { Decision, ResourceRecord } from '../../../../functions/lifecycle/index.ts';
import type { Services } from '../../../../functions/shared/services.ts';
import { BROKER } from '../settings.ts';
import type { Simulation } from '../simulation.ts';
import { PLAN, SERVICE } from './broker.ts';

export type Action = 'retry' | 'abandon' | 'resolve' | 'import';

const SIGNATURE = { by: 'operator', why: 'simulated' };

/** Gives whether the action is known to have been stored. */
export async function act(sim: Simulation, action: Action, key: string): Promise<boolean> {
  const { product, ledger, time } = sim;
  const [instanceId = '', bindingId] = key.split('/');
  const resource = { broker: BROKER, instanceId, bindingId };
  const platform = sim.settings.platforms.find(({ adopter }) => adopter)?.name ?? '';
  const rule = (services: Services, record: ResourceRecord | undefined): Decision => {
    const found = { resource, platform, serviceId: SERVICE, planId: PLAN };
    if (action === 'import') return product.importInstance(record, found, SIGNATURE, services.clock.now());
    return record ? product[action](record, SIGNATURE, product.contextOf(services, record)) : { refused: 'no record' };
  };

  let applied = false;
  const stored = await sim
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
        ledger.of(key).acted[action] = time.now;
        if (action === 'resolve') sim.broker.removeByHand(key);
        return ruling;
      }),
    )
    .catch(() => undefined);
  if (applied && stored) sim.count('operator', action);
  return applied && stored !== undefined;
}

export async function pause(sim: Simulation, forMs: number): Promise<void> {
  const { store } = sim.observer;
  sim.trace('', 'operator', () => 'pause');
  sim.count('operator', 'pause');
  await store.pause(BROKER, { at: sim.time.now, ...SIGNATURE });
  await sim.time.sleep(forMs);
  sim.trace('', 'operator', () => 'resume');
  await store.resume(BROKER);
}
