import type { Broker } from '../config/config.ts';
import { type Context, isWorking, type ResourceRecord, type Working } from '../lifecycle/index.ts';
import { brokerNamed, contextOf, type Services } from '../shared/services.ts';
import { type Choice, decideAndStore } from '../shared/update-record.ts';
import type { Snapshot } from '../store/store.ts';

type Rule = (record: ResourceRecord, context: Context, read: Snapshot) => ResourceRecord;

/** One step of one execution, as it stood when its task began. */
export class CurrentStep {
  readonly broker: Broker;
  /** Set once the task has asked for a place, with whether the broker then answered its latest call. */
  usedPlace?: { answered?: boolean };

  constructor(
    readonly services: Services,
    readonly read: Snapshot,
    readonly record: Working,
  ) {
    this.broker = brokerNamed(services, record.broker);
  }

  async apply(rule: Rule): Promise<ResourceRecord | undefined> {
    return (await this.applyAndGoOn(rule)).record;
  }

  /**
   * The fence: applies the rule only while this execution has the record and nobody else has taken this step. If it
   * did, also gives the step as it now stands.
   */
  async applyAndGoOn(rule: Rule): Promise<{ record?: ResourceRecord; step?: CurrentStep }> {
    const { services, record } = this;
    const isMine = (current: ResourceRecord): boolean =>
      current.execution?.name === record.execution?.name &&
      current.work?.stepId === record.work.stepId &&
      current.call?.id === record.call?.id;
    const decide = (read: Snapshot): Choice<boolean> => {
      const current = read.record;
      if (!current || !isMine(current)) return { result: false };
      return { store: rule(current, contextOf(services, current), read), result: true };
    };
    const { result: applied, read } = await decideAndStore(services, record, decide, this.read);
    const after = read.record;
    const step = applied && isWorking(after) ? new CurrentStep(services, { ...this.read, ...read }, after) : undefined;
    return { record: after, step };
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
