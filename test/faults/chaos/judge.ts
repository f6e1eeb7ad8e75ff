import { isDeepStrictEqual } from 'node:util';
import type { Call, ResourceId } from '../../../local/demo-broker/call.ts';
import type { DemoBroker } from '../../../local/demo-broker/demo-broker.ts';

export const VIOLATIONS = ['doubled', 'leaked', 'wronglyDeleted', 'untrue', 'stuck', 'slowToResume'] as const;
export type Violation = (typeof VIOLATIONS)[number];

const nameOf = ({ instanceId, bindingId }: ResourceId) => (bindingId ? `${instanceId}/${bindingId}` : instanceId);

/** Holds what the platform was told against the broker's ledger. It takes the guard's word for nothing. */
export class Judge {
  readonly found = new Map<Violation, Set<string>>();
  readonly #broker: DemoBroker;
  /** What the platform was told exists, and has not asked to delete. */
  readonly #inUse = new Map<string, ResourceId>();

  constructor(broker: DemoBroker) {
    this.#broker = broker;
  }

  report(violation: Violation, id: ResourceId) {
    this.found.set(violation, (this.found.get(violation) ?? new Set<string>()).add(nameOf(id)));
  }

  brokerCalled(call: Call) {
    if (call.method === 'DELETE' && this.#inUse.has(nameOf(call))) this.report('wronglyDeleted', call);
    if (call.method === 'PUT' && this.#broker.holds(call) > 0) this.report('doubled', call);
  }

  toldCreated(id: ResourceId, credentials: unknown) {
    this.#inUse.set(nameOf(id), id);
    const real = this.#broker.held(id).some((copy) => copy.ready && isDeepStrictEqual(copy.credentials, credentials));
    if (!real) this.report('untrue', id);
  }

  toldUpdated(id: ResourceId, planId: string) {
    if (!this.#broker.held(id).some((copy) => copy.planId === planId)) this.report('untrue', id);
  }

  askedToDelete(id: ResourceId) {
    this.#inUse.delete(nameOf(id));
  }

  /** Once all work has ended, the broker must hold one of each thing in use, and nothing else. */
  closeBooks() {
    for (const id of this.#inUse.values()) if (this.#broker.holds(id) === 0) this.report('wronglyDeleted', id);
    for (const copy of this.#broker.held()) if (!this.#inUse.has(nameOf(copy))) this.report('leaked', copy);
    for (const call of this.#broker.calls('changing')) {
      if (this.#broker.peak(call) > 1 || this.#broker.holds(call) > 1) this.report('doubled', call);
    }
  }
}
