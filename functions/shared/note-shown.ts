import { type Sighting, sighted } from '../lifecycle/index.ts';
import { brokerNamed, contextFor, type Services } from './services.ts';
import { updateRecord } from './update-record.ts';

export async function noteSighting(services: Services, sighting: Sighting): Promise<void> {
  const broker = brokerNamed(services, sighting.resource.broker);
  await updateRecord(services, sighting.resource, (record) =>
    sighted(record, sighting, contextFor(services, broker, undefined)),
  );
}
