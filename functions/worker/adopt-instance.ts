import { adoptInstance, hasPrecaution, type ResourceRecord } from '../lifecycle/index.ts';
import type { Services } from '../shared/services.ts';
import { updateRecord } from '../shared/update-record.ts';
import { instanceOf } from '../store/keys.ts';

/** Call it before a bind's success is written, so that no crash leaves a ready binding under an unknown instance. */
export async function adoptInstanceOf(services: Services, binding: ResourceRecord): Promise<void> {
  if (!hasPrecaution(binding, 'adoptInstance')) return;
  await updateRecord(services, instanceOf(binding), (instance) =>
    adoptInstance(instance, binding, services.clock.now()),
  );
}
