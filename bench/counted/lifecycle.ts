import { randomUUID } from 'node:crypto';
import { sweep } from '../../functions/sweeper/sweep.ts';
import type { Answer } from '../../local/platform-client.ts';
import { SECONDS } from '../aws.ts';
import { total, type Usage } from './meter.ts';
import { asyncOperation, expecting } from './operations.ts';
import type { Rig } from './rig.ts';

export interface Lifecycle extends Usage {
  lambdaSeconds: number;
}

const MINUTE_MS = 60_000;
const WATCH_MS = 1000 * SECONDS.change;

/** Provision, bind, unbind and deprovision. If the first and last take minutes, the platform polls once in each. */
export async function lifecycle(rig: Rig, minutes?: { provision: number; deprovision: number }): Promise<Lifecycle> {
  const { platform, measure, clock } = rig;
  const binding = { instanceId: randomUUID(), bindingId: randomUUID() };
  const changes: Usage[] = [];
  const polls: Usage[] = [];
  const sweeps: Usage[] = [];

  async function change(status: number, request: () => Promise<Answer>, lengthMinutes = 0): Promise<void> {
    // Long enough for what a process has cached to be stale.
    await clock.sleep(MINUTE_MS);
    changes.push(
      lengthMinutes > 0
        ? (await asyncOperation(rig, lengthMinutes * MINUTE_MS, request, WATCH_MS)).usage
        : await measure(() => expecting(status, request()), WATCH_MS),
    );
    for (let minute = 0; minute < lengthMinutes; minute++) {
      polls.push(await measure(() => expecting(200, platform.poll(binding.instanceId))));
    }
    // What filing its history adds to a sweep.
    const [filing, idle] = [await measure(() => sweep(rig.services)), await measure(() => sweep(rig.services))];
    const { readUnits, writeUnits, storedBytes, openIndexWrites } = filing;
    sweeps.push(total({ readUnits: readUnits - idle.readUnits, writeUnits, storedBytes, openIndexWrites }));
  }

  await change(201, () => platform.provision(binding), minutes?.provision);
  await change(201, () => platform.bind(binding));
  await change(200, () => platform.unbind(binding));
  await change(200, () => platform.deprovision(binding), minutes?.deprovision);

  const usage = total(...changes, ...polls, ...sweeps);
  return {
    ...usage,
    lambdaSeconds: changes.length * SECONDS.change + polls.length * SECONDS.poll + usage.tasks * SECONDS.task,
  };
}
