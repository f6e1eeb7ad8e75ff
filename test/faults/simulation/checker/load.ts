import type { Item } from '../../../../functions/store/item-table.ts';
import type { Call } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { RECOVERY_MS } from './an-end.ts';

const METHODS = { create: 'PUT', update: 'PATCH', delete: 'DELETE' };
const HOUR_MS = 3_600_000;

/** Never the load: counts at the broker, and sees that no place stays taken and no waiter is forgotten. */
export class LoadWatch {
  /** When each resource was last seen in the queue. */
  readonly queuedAt = new Map<string, number>();
  private readonly own = new Set<Call>();
  private readonly hangUpAt = new Map<Call, number>();
  /** Calls before this belong to a table or a name that the guard no longer has. */
  private since = 0;
  private stuckSince?: number;

  constructor(private readonly sim: Simulation) {}

  /** Call it before the ledger has the call. */
  called(call: Call, hangUpAt: number): void {
    const { ledger, settings, time } = this.sim;
    const { request } = call;
    // An observed request takes no place, since it is the load that the broker would have had anyway.
    if (request?.relayed) return;
    const asked = request?.key === call.key && METHODS[request.kind] === call.method;
    if (!asked || ledger.of(call.key).calls.some((earlier) => earlier.request === request)) this.own.add(call);
    this.hangUpAt.set(call, hangUpAt);
    // Each name has a capacity of its own.
    if (settings.upheaval === 'rename' || settings.upheaval === 'secondName') return;

    const latest = [...ledger.histories].map(([key, { calls }]) => (key === call.key ? call : calls.at(-1)));
    const calls = latest.filter(
      (each): each is Call => each !== undefined && each.sentAt > this.since && !each.request?.relayed,
    );
    const connected = (each: Call): boolean => !each.exchange && time.now < this.hangUpAt.get(each) - settings.skewMs;
    const own = calls.filter((each) => this.own.has(each));
    const counted = {
      ownCalls: own.filter(connected),
      ownJobs: own.filter((each) => (each.acceptsIncomplete && connected(each)) || this.runsJob(each, HOUR_MS)),
      operations: calls.filter((each) => each === call || each.open || this.runsJob(each)),
    };
    for (const [cap, limit] of Object.entries(settings.capacity)) {
      if (counted[cap].length === limit) this.sim.count('cap', `${cap} reached`);
      if (counted[cap].length > limit) {
        const keys = counted[cap].map(({ key }) => key).join(', ');
        this.sim.checker.violate('Never the load', call.key, `${cap} is ${limit}, and the broker has ${keys}`);
      }
    }
  }

  restored(): void {
    this.since = this.sim.time.now;
  }

  /** Once a minute. Someone waits, nobody holds a place, and nothing has gone wrong that could explain it. */
  look(lastTroubleAt: number): void {
    const { checker, time, settings, deployment } = this.sim;
    const waiter = [...checker.records].find(
      ([, { broker, work, call }]) =>
        broker === deployment.storedName && !call && work?.queued && work.queued.turn === work.turn,
    );
    const stuck = waiter && this.holders().length === 0 && !this.isPaused();
    this.stuckSince = stuck ? (this.stuckSince ?? time.now) : undefined;
    if (stuck && time.now > Math.max(this.stuckSince, lastTroubleAt) + RECOVERY_MS + settings.indexLagMs)
      checker.violate('An end', waiter[0], `${waiter[0]} waits, though every place is free`);
  }

  isPaused(): boolean {
    return this.items('pause').length > 0;
  }

  /** What is left of places and tickets. Once all work has ended, that must come to nothing. */
  leftOver(): string[] {
    return [...this.holders(), ...this.items('queue/').map(({ sk }) => sk)];
  }

  /** The broker is running a job that this call began, and the guard follows it. */
  private runsJob({ key, status, sentAt }: Call, forMs = Number.POSITIVE_INFINITY): boolean {
    const { broker, checker, time, settings } = this.sim;
    const work = checker.records.get(key)?.work;
    const polled = work?.step === 'poll' && time.now < work.pollUntil;
    return (
      status === 202 && polled && time.now < sentAt + forMs - settings.skewMs && broker.jobs.running(key) !== undefined
    );
  }

  private holders(): string[] {
    const leases = this.items('places').flatMap(({ places }) => JSON.parse(String(places)).leases);
    return leases
      .filter(({ holds }) => Math.max(...Object.values<number>(holds)) > this.sim.time.now)
      .map(({ key }) => key);
  }

  private items(prefix: string): Item[] {
    const { table, storedName } = this.sim.deployment;
    return table.backUp().filter(({ pk, sk }) => pk === storedName && sk.startsWith(prefix));
  }
}
