import { afterShown, type Shown } from '../lifecycle/index.ts';
import { brokerNamed, contextFor, type Services } from './services.ts';
import { updateRecord } from './update-record.ts';

/** Keeps the evidence that the broker has an id which the guard does not know. */
export async function noteShown(services: Services, shown: Shown): Promise<void> {
  const broker = brokerNamed(services, shown.resource.broker);
  await updateRecord(services, shown.resource, (record) =>
    afterShown(record, shown, contextFor(services, broker, undefined)),
  );
}
