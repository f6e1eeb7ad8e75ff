import type { Broker } from '../config/config.ts';
import type { Context, ResourceRecord, Working } from '../lifecycle/index.ts';
import { brokerNamed, contextOf, type Services } from '../shared/services.ts';
import { updateRecord } from '../shared/update-record.ts';
import type { Snapshot } from '../store/store.ts';

type Rule = (record: ResourceRecord, context: Context, read: Snapshot) => ResourceRecord;

/** One step of one execution, as it stood when its task began. */
export class CurrentStep {
  readonly broker: Broker;

  constructor(
    readonly services: Services,
    readonly read: Snapshot,
    readonly record: Working,
  ) {
    this.broker = brokerNamed(services, record.broker);
  }

  /** The fence: applies the rule only while this execution has the record and nobody else has taken this step. */
  apply(rule: Rule): Promise<ResourceRecord | undefined> {
    const { services, record } = this;
    const isMine = (current: ResourceRecord): boolean =>
      current.execution?.name === record.execution?.name &&
      current.work?.stepId === record.work.stepId &&
      current.call?.id === record.call?.id;
    return updateRecord(
      services,
      record,
      (current, read) => (current && isMine(current) ? rule(current, contextOf(services, current), read) : current),
      this.read,
    );
  }

  /** The ids that the spec wants on polls, fetches and deletes. */
  ids(): { service_id?: string; plan_id?: string } {
    const { record } = this;
    const own = record.work.goal === 'cleanUp' ? undefined : record.operation;
    return {
      service_id: own?.serviceId ?? record.serviceId ?? record.operation?.serviceId,
      plan_id: own?.planId ?? record.planId ?? record.operation?.planId,
    };
  }
}
