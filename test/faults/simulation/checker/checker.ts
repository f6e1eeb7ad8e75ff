import type { Operation, ResourceRecord } from '../../../../functions/lifecycle/index.ts';
import type { Item } from '../../../../functions/store/item-table.ts';
import type { LogEvent, LogFields } from '../../../../functions/telemetry/telemetry.ts';
import { type Call, instanceOf, isBinding, keyOf, type Request, type Thing } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { deadlineOf } from './an-end.ts';
import { dialectFault } from './dialect.ts';
import { warrantFor } from './no-harm.ts';
import { leakFault } from './no-leak.ts';
import { isDouble, repeatFault } from './once.ts';
import { givesAway } from './secrecy.ts';
import { causeFault, successFault } from './truth.ts';

export interface Violation {
  promise: 'Once' | 'No leak' | 'No harm' | 'An end' | 'Truth' | 'One dialect' | 'Secrecy';
  instance: string;
  text: string;
}

/** An operation as `osb-guard show` gives it, in true time. */
export interface Observed {
  key: string;
  kind: Operation['kind'];
  /** The request that began it. */
  request?: Request;
  startedAt: number;
  /** The resource was on the list of leaks when it began. */
  ofLeak: boolean;
  endedAt?: number;
  outcome?: 'succeeded' | 'rejected' | 'failed';
}

/** What a simulated fault throws, and a body that a later write has dropped under its reader. */
const EXPECTED_ERRORS = ['ThrottlingException', 'TimeoutError', 'MissingBodyError'];

/** Hears of all that happens in a run, and holds it to the promises. It calls none of the guard's rules. */
export class Checker {
  readonly violations: Violation[] = [];
  readonly operations = new Map<string, Observed>();
  readonly records = new Map<string, ResourceRecord>();
  /** When the guard had certainly learnt that an id is taken. */
  readonly seenAt = new Map<string, number>();
  private readonly begun = new Map<Request | undefined, Observed>();
  private readonly toldFailedAt = new Map<string, number>();
  private readonly troubles = new Map<string, number>();
  private readonly troubledWorkers = new Set<string>();
  private readonly working = new Set<string>();

  constructor(readonly sim: Simulation) {}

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
  }

  made(thing: Thing): void {
    this.sim.trace(thing.key, 'broker', () => `makes ${thing.key} #${thing.serial}`);
    if (isDouble(this, thing)) this.violate('Once', thing.key, `the broker made a second ${thing.key}`);
  }

  deleting(thing: Thing, call: Call): Thing['removedBy'] {
    const warrant = warrantFor(this, thing, call);
    if (!warrant)
      this.violate('No harm', thing.key, `${thing.key} #${thing.serial} is in use, and no delete was asked`);
    return warrant;
  }

  answered(request: Request, headers: Headers, text: string): void {
    const { id, kind, key, status = 0, about } = request;
    request.body = parse(text);
    this.sim.count('answer', `${kind} ${kind === 'poll' ? request.body?.state : status}`);
    const polled = about?.body?.operation ?? '';
    // The design keeps only recent operations, and an unknown `operation` means the latest.
    if (about && !this.isKept(key, polled)) return;
    if (about && status === 403 && this.records.get(instanceOf(key))?.owner !== request.platform) {
      this.excuse("a poll under another platform's instance", undefined);
      return;
    }
    const wrong = dialectFault(request, headers);
    if (wrong) this.violate('One dialect', key, `the answer to ${id} ${wrong}`);
    const waitMs = this.sim.settings.platforms.find(({ name }) => name === request.platform)?.answerWithinMs ?? 0;
    if (!request.troubled && this.sim.time.now > request.startedAt + waitMs + this.sim.settings.skewMs + 2000)
      this.violate('An end', key, `${id} was answered after answerWithin`);

    if (about && request.body?.state === 'failed') {
      if (!this.toldFailedAt.has(polled)) this.toldFailedAt.set(polled, this.sim.time.now);
      const fault = causeFault(this, request);
      if (fault) this.violate('Truth', key, `the failure that ${id} was told ${fault}`);
    }
    if (
      about
        ? request.body?.state === 'succeeded'
        : status === 200 || status === 201 || (status === 410 && kind === 'delete')
    )
      this.toldSuccess(about ?? request, request);
  }

  seen(key: string): void {
    if (!this.seenAt.has(key)) this.seenAt.set(key, this.sim.time.now);
  }

  stored(item: Item): void {
    const instance = item.pk.split('/')[1] ?? '';
    for (const value of Object.values(item))
      if (value !== undefined && typeof value !== 'number') this.published(instance, 'the table', value);
    if (item.record === undefined) return;
    const record: ResourceRecord = JSON.parse(String(item.record));
    const key = keyOf(record);
    this.sim.trace(key, 'table', () => summary(key, record));
    this.tally(record, this.records.get(key));
    this.records.set(key, record);
    if (record.work) this.working.add(key);
    else this.working.delete(key);
    for (const operation of [record.earlier[0], record.operation]) if (operation) this.observe(key, operation);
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
    this.troubles.set(instance, Math.max(until, this.troubles.get(instance) ?? 0));
    if (role === 'worker' || role === 'execution') this.troubledWorkers.add(instance);
  }

  /** Once the faults have stopped and all work has had its time. */
  async finish(): Promise<void> {
    const { ledger, observer } = this.sim;
    for (const key of this.working) this.violate('An end', key, `work on ${key} never ended`);
    for (const [id, { key, outcome }] of this.operations)
      if (!outcome) this.violate('An end', key, `operation ${id} never ended`);
    const listed = new Set<string>();
    for await (const resource of observer.store.inState('leaked')) listed.add(keyOf(resource));
    for (const key of [...ledger.histories.keys()]) {
      for (const thing of ledger.present(key)) {
        const fault = leakFault(this, thing, listed);
        if (fault) this.violate('No leak', key, `the broker has ${key} #${thing.serial}, and ${fault}`);
      }
      const outlives =
        this.records.get(key)?.standing === 'ready' && this.records.get(instanceOf(key))?.standing === 'deleted';
      if (outlives) this.violate('No leak', key, `${key} is ready, and its instance is deleted`);
    }
  }

  hasWork(): boolean {
    return this.working.size > 0;
  }

  troubledUntil(key: string): number {
    const own = this.troubles.get(instanceOf(key));
    return own === undefined ? 0 : Math.max(own, this.troubles.get('') ?? 0);
  }

  workerTroubled(key: string): boolean {
    return this.troubledWorkers.has(instanceOf(key));
  }

  operationOf(request: Request | undefined): Observed | undefined {
    return request && this.begun.get(request);
  }

  /** When a request was over, with the operation that it began. */
  endOf(request: Request): number | undefined {
    const operation = this.operationOf(request);
    return operation ? operation.endedAt : request.endedAt;
  }

  /** Whether the platform had been told by then that its request was refused or has failed. */
  knewFailed({ status = 0, endedAt = 0, body }: Request, at: number): boolean {
    if (status === 202) return (this.toldFailedAt.get(body?.operation ?? '') ?? at) < at;
    return endedAt < at && (status === 502 || (status >= 400 && status < 500 && status !== 410));
  }

  lastCreated({ key, tag }: Request): Observed | undefined {
    return [...this.operations.values()].findLast(
      (operation) => operation.key === key && operation.request?.tag === tag && operation.outcome === 'succeeded',
    );
  }

  wasDeprovisioned(instance: string): boolean {
    const { goneAt, acted } = this.sim.ledger.of(instance);
    return goneAt !== undefined || acted.resolve !== undefined;
  }

  private toldSuccess(change: Request, answer: Request): void {
    const { kind, key } = change;
    const fault = kind === 'fetch' ? undefined : successFault(this, change, answer);
    if (fault) this.violate('Truth', key, `${answer.id} was told that the ${kind} of ${key} succeeded, but ${fault}`);
    if (kind === 'delete') return;
    // Whoever fetches, updates or binds a thing uses it.
    const used = kind === 'create' ? (isBinding(key) ? [instanceOf(key)] : []) : [key];
    for (const thing of used.flatMap((each) => this.sim.ledger.present(each)))
      thing.inUse ||=
        thing.state === 'ready' &&
        (this.operationOf(thing.madeBy)?.endedAt ?? change.startedAt) < change.startedAt &&
        this.operationOf(thing.madeBy)?.outcome === 'succeeded';
    if (kind !== 'fetch') for (const each of [key, instanceOf(key)]) this.seen(each);
  }

  private observe(key: string, { id, kind, requestIdentity, outcome }: Operation): void {
    const { time, ledger } = this.sim;
    let observed = this.operations.get(id);
    if (!observed) {
      const ofLeak = this.records.get(key)?.standing === 'leaked';
      observed = { key, kind, request: ledger.requests.get(requestIdentity ?? ''), startedAt: time.now, ofLeak };
      this.operations.set(id, observed);
      if (observed.request?.key === key) this.begun.set(observed.request, observed);
    }
    if (!outcome || observed.outcome === outcome.state) return;
    observed.outcome = outcome.state;
    this.sim.count('outcome', `${kind} ${outcome.state}`);
    if (observed.endedAt !== undefined) return;
    observed.endedAt = time.now;
    const lateMs = time.now - deadlineOf(this, observed);
    if (lateMs > 0) this.violate('An end', key, `operation ${id} ended ${lateMs} ms past its deadline`);
  }

  private isKept(key: string, id: string): boolean {
    const record = this.records.get(key);
    if (!record || (record.expiresAt ?? Number.POSITIVE_INFINITY) <= this.sim.time.now + this.sim.settings.skewMs)
      return false;
    return [record.operation, ...record.earlier].some((operation) => operation?.id === id);
  }

  private tally({ work, timeline, operation }: ResourceRecord, before: ResourceRecord | undefined): void {
    if (work && work.turn !== before?.work?.turn) this.sim.count('step', `${work.goal}.${work.step}`);
    const last = before?.timeline.at(-1);
    const known = timeline.findLastIndex(({ at, event }) => at === last?.at && event === last.event);
    for (const { event, cause } of timeline.slice(known + 1)) {
      this.sim.count('event', event);
      if (cause) this.sim.count('reason', cause.reason);
    }
    const cause = operation?.lastCause ?? operation?.firstCause;
    const earlier = before?.operation?.lastCause ?? before?.operation?.firstCause;
    if (cause && cause.status === undefined && cause.reason !== earlier?.reason) this.sim.count('reason', cause.reason);
  }
}

function parse(text: string): Request['body'] {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const FLAGS = [
  'older',
  'adopted',
  'leftover',
  'unfinished',
  'unclaimedAt',
  'deleteAsked',
  'orphaned',
  'bindingsLeft',
] as const;

function summary(key: string, record: ResourceRecord): string {
  const { version, standing, operation, work, call, leak } = record;
  const outcome = operation?.outcome;
  return [
    `${key} v${version} ${standing}${leak ? ` (${leak.reason})` : ''}`,
    operation &&
      `${operation.kind} ${operation.id} ${outcome?.state ?? 'running'}${outcome?.reason ? ` (${outcome.reason})` : ''}`,
    work && `next ${work.goal}.${work.step}`,
    call && 'sending',
    ...FLAGS.filter((flag) => record[flag]),
  ]
    .filter(Boolean)
    .join(', ');
}
