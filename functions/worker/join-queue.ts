import { holderOf } from '../capacity/holders.ts';
import { afterTicket, isWorking, queueStepOf, type ResourceRecord } from '../lifecycle/index.ts';
import type { Run } from '../shared/executions.ts';
import { handOn } from '../shared/hand-on.ts';
import type { Services } from '../shared/services.ts';
import { CurrentStep } from './current-step.ts';

/** A waiter writes its ticket anew each time that it looks again. One that nobody has renewed by then is litter. */
const TICKET_MARGIN_MS = 86_400_000;

/** Leaves the execution's task token in the queue. The execution waits until that is used, or until it times out. */
export async function joinQueue(services: Services, run: Run, token: string): Promise<ResourceRecord | undefined> {
  const read = await services.store.read(run);
  const { record } = read;
  const step = queueStepOf(record);
  if (!step || !isWorking(record) || record.execution?.name !== run.execution) {
    await services.executions.wake(token);
    return record;
  }
  const { need, since, lookAt } = step;
  const ticket = { ...holderOf(record), ...need, since, execution: run.execution, token };
  await services.capacity.putTicket(record.broker, { ...ticket, expiresAt: lookAt + TICKET_MARGIN_MS });
  const places = await services.capacity.places(record.broker);
  // The sweeper looks at the queue only of a broker that has this item.
  const known = places.version > 0 ? places : await services.capacity.writePlaces(record.broker, places, places.places);
  const after = await new CurrentStep(services, read, record).apply(afterTicket);
  await handOn(services, record.broker, { known, joined: ticket.key });
  return after;
}
