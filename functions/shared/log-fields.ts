import type { ResourceRecord } from '../lifecycle/index.ts';
import type { LogFields } from '../telemetry/telemetry.ts';

export function fieldsOf({ broker, owner, instanceId, bindingId, operation, execution }: ResourceRecord): LogFields {
  const { id, requestIdentity, userId } = operation ?? {};
  return {
    broker,
    platform: owner,
    instanceId,
    bindingId,
    operationId: id,
    requestIdentity,
    userId,
    execution: execution?.name,
  };
}
