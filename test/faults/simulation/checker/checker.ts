import type { Item } from '../../../../functions/store/item-table.ts';
import type { LogEvent, LogFields } from '../../../../functions/telemetry/telemetry.ts';
import { type Call, instanceOf, keyOf, type Request, type Thing } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { deadlineOf } from './an-end.ts';
import { judgeAnswer } from './answers.ts';
import { LoadWatch } from './load.ts';
import { deletesOf, warrantFor } from './no-harm.ts';
import { isFalseLeak, leakFaults } from './no-leak.ts';
import { attemptFault } from './no-worse.ts';
import { isDouble, repeatFault } from './once.ts';
import { givesAway } from './secrecy.ts';
import { type Observed, TableWatch } from './table-watch.ts';

export interface Violation {
  promise:
    | 'Once'
    | 'No leak'
    | 'No harm'
    | 'An end'
    | 'Truth'
    | 'One dialect'
    | 'Secrecy'
    | 'No worse'
    | 'Never the load';
  instance: string;
  text: string;
}

/** What a simulated fault throws, and a body that a later write has dropped under its reader. */
const EXPECTED_ERRORS = ['ThrottlingException', 'TimeoutError', 'MissingBodyError'];

/** Hears of all that happens in a run, and holds it to the promises. It calls none of the guard's rules. */
export class Checker {
  readonly violations: Violation[] = [];
  readonly table: TableWatch;
  readonly load: LoadWatch;
  lastTroubleAt = 0;
  readonly records: TableWatch['records'];
  /** When the guard had certainly learnt that an id is taken. */
  readonly seenAt = new Map<string, number>();
  /** When a platform first heard that an operation had failed. */
  readonly toldFailedAt = new Map<string, number>();
  private readonly troubles = new Map<string, number>();
  private readonly troubledWorkers = new Set<string>();

  constructor(readonly sim: Simulation) {
    this.table = new TableWatch(sim);
    this.records = this.table.records;
    this.load = new LoadWatch(sim);
  }

  violate(promise: Violation['promise'], key: string, text: string): void {
    this.violations.push({ promise, instance: instanceOf(key), text });
    this.sim.trace(key, 'checker', () => `VIOLATION of ${promise}: ${text}`);
  }

  /** Counts a case that the design allows, so that no excuse is used unseen. */
  excuse<T>(name: string, result: T): T {
    this.sim.count('excuse', name);
    return result;
  }

  called(call: Call): void {
    const fault = repeatFault(this, call);
    if (fault) this.violate('Once', call.key, `${call.method} ${call.key} ${fault}`);
    const late = attemptFault(this, call);
    if (late) this.violate('No worse', call.key, `${call.method} ${call.key} ${late}`);
  }

  made(thing: Thing, call: Call): void {
    this.sim.trace(thing.key, 'broker', () => `makes ${thing.key} #${thing.serial}`);
    if (isDouble(this, call)) this.violate('Once', thing.key, `the broker made a second ${thing.key}`);
  }

  deleting(thing: Thing, call: Call): Thing['removedBy'] {
    const warrant = warrantFor(this, thing, call);
    if (!warrant)
      this.violate('No harm', thing.key, `${thing.key} #${thing.serial} is in use, and no delete was asked`);
    return warrant;
  }

  answered(request: Request, headers: Headers): void {
    const { kind, status, body } = request;
    this.sim.count('answer', `${kind} ${kind === 'poll' ? body?.state : status}`);
    judgeAnswer(this, request, headers);
  }

  seen(key: string): void {
    if (!this.seenAt.has(key)) this.seenAt.set(key, this.sim.time.now);
  }

  stored(item: Item): void {
    const instance = item.pk.split('/')[1] ?? '';
    for (const value of Object.values(item))
      if (value !== undefined && typeof value !== 'number') this.published(instance, 'the table', value);
    for (const ended of this.table.stored(item)) {
      const lateMs = this.sim.time.now - deadlineOf(this, ended);
      if (lateMs > 0) this.violate('An end', ended.key, `operation ${ended.id} ended ${lateMs} ms past its deadline`);
    }
    if (isFalseLeak(this, instance))
      this.violate(
        'No leak',
        instance,
        `${instance} is listed as maybe older, though the broker only remembers the id`,
      );
  }

  restored(items: Item[]): void {
    const { ledger, time } = this.sim;
    this.load.restored();
    for (const instance of this.table.restored(items)) ledger.forgottenAt.set(instance, time.now);
  }

  logged(event: LogEvent, fields: LogFields): void {
    const instance = fields.instanceId ?? '';
    for (const value of Object.values(fields)) if (typeof value === 'string') this.published(instance, 'a log', value);
    if (event === 'brokerCall' && fields.verdict) this.sim.count('verdict', `${fields.method} ${fields.verdict}`);
    if (event !== 'error') return;
    this.sim.count('error', String(fields.reason));
    if (!EXPECTED_ERRORS.includes(String(fields.reason)))
      this.violate('An end', instance, `the guard threw ${fields.reason} at ${fields.detail}`);
  }

  published(key: string, where: string, value: string | Uint8Array): void {
    if (givesAway(value)) this.violate('Secrecy', key, `${where} holds a secret`);
  }

  /** A fault met by the sweeper has no instance, and counts for all. */
  trouble(role: string, instance: string, until: number): void {
    this.lastTroubleAt = Math.max(this.lastTroubleAt, until);
    this.troubles.set(instance, Math.max(until, this.troubles.get(instance) ?? 0));
    if (role === 'worker' || role === 'execution') this.troubledWorkers.add(instance);
  }

  /** Once the faults have stopped and all work has had its time. */
  async finish(): Promise<void> {
    for (const key of this.table.working.values()) this.violate('An end', key, `work on ${key} never ended`);
    for (const { id, key, outcome } of this.table.operations.values())
      if (!outcome) this.violate('An end', key, `operation ${id} never ended`);
    for (const left of this.load.leftOver()) this.violate('An end', '', `a place or ticket is left: ${left}`);
    const listed = new Set<string>();
    for await (const resource of this.sim.deployment.observer().store.inState('leaked')) listed.add(keyOf(resource));
    for (const key of [...this.sim.ledger.histories.keys()])
      for (const fault of leakFaults(this, key, listed)) this.violate('No leak', key, fault);
  }

  troubledUntil(key: string): number {
    const own = this.troubles.get(instanceOf(key));
    return own === undefined ? 0 : Math.max(own, this.troubles.get('') ?? 0);
  }

  workerTroubled(key: string): boolean {
    return this.troubledWorkers.has(instanceOf(key));
  }

  /** Whether its platform's `kind` says that it retries for days by itself. */
  isPatient(request: Request | undefined): boolean {
    return this.sim.settings.platforms.some(({ name, kind }) => name === request?.platform && kind !== undefined);
  }

  /** Whether a request other than `apartFrom` got a 202 for it. One that met a fault may have stored a 202 and not given it. */
  mayHaveAccepted(operation: Observed | undefined, apartFrom?: Request): boolean {
    if (!operation) return false;
    const { id, key, kind, startedAt } = operation;
    const metFault = (request: Request): boolean =>
      request.endedAt === undefined ? this.troubledUntil(key) >= request.startedAt : request.troubled === true;
    return this.sim.ledger
      .of(key)
      .requests.filter((request) => request.kind === kind && (request.endedAt ?? startedAt) >= startedAt)
      .some((request) => metFault(request) || (request !== apartFrom && request.body?.operation === id));
  }

  wasDeprovisioned(instance: string): boolean {
    const { goneAt, acted } = this.sim.ledger.of(instance);
    return goneAt !== undefined || acted.resolve !== undefined;
  }

  /** Whether its platform's inventory has it as ready. */
  platformHas(thing: Thing): boolean {
    const usable = thing.inUse && thing.state === 'ready' && !thing.removedBy && !thing.orphaned;
    return usable && deletesOf(this, thing, this.sim.time.now).length === 0;
  }
}
