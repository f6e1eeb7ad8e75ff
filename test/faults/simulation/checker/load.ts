import type { Capacity } from '../../../../functions/config/config.ts';
import type { Item } from '../../../../functions/store/item-table.ts';
import { METHODS } from '../../../harness/presets.ts';
import { type Call, keyOf } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { RECOVERY_MS } from './an-end.ts';

const HOUR_MS = 3_600_000;

/** Never the load: counts at the broker, and sees that no place stays taken and no waiter is forgotten. */
export class LoadWatch {
  /** When each resource was last seen in the queue. */
  readonly queuedAt = new Map<string, number>();
  private readonly own = new Set<Call>();
  private readonly hangUpAt = new Map<Call, number>();
  /** Calls before this belong to a table that the guard no longer has. */
  private since = 0;
  private stuckSince?: number;
  /** The limits before the change of `capacity`, if there has been one. */
  private earlier?: { capacity: Capacity; until: number };

  constructor(private readonly sim: Simulation) {}

  /** Call it before the ledger has the call. */
  called(call: Call, hangUpAt: number): void {
    const { ledger, settings, time } = this.sim;
    const { request } = call;
    const asked = request?.key === call.key && METHODS[request.kind] === call.method;
    if (!asked || ledger.of(call.key).calls.some((earlier) => earlier.request === request)) this.own.add(call);
    this.hangUpAt.set(call, hangUpAt);

    const latest = [...ledger.histories].map(([key, { calls }]) => (key === call.key ? call : calls.at(-1)));
    // Each name has a capacity of its own, and what platforms send by themselves takes no place.
    const calls = latest.filter(
      (each): each is Call =>
        this.hangUpAt.has(each) && each.sentAt > this.since && each.request?.route === request?.route,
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
      // What was asked for before a change may still have a place under the earlier limit.
      const { capacity = settings.capacity, until = 0 } = this.earlier ?? {};
      const since = counted[cap].filter((each: Call) => (each.request?.startedAt ?? 0) > until);
      if (since.length > limit || counted[cap].length > Math.max(limit, capacity[cap] ?? Number.POSITIVE_INFINITY)) {
        const keys = counted[cap].map(({ key }) => key).join(', ');
        this.sim.checker.violate('Never the load', call.key, `${cap} is ${limit}, and the broker has ${keys}`);
      }
    }
  }

  changing(capacity: Capacity): void {
    // A worker that is in a call still has the earlier config when it hands its place on.
    this.earlier = { capacity, until: this.sim.time.now + this.sim.settings.policy.callTimeoutMs };
  }

  restored(): void {
    this.since = this.sim.time.now;
  }

  /** Once a minute. Someone waits, nobody holds a place, and nothing has gone wrong that could explain it. */
  look(lastTroubleAt: number): void {
    const { checker, time, settings, deployment } = this.sim;
    const waiter = checker.table.all().find(({ waiting }) => waiting);
    const stuck = waiter && this.holders().length === 0 && !this.isPaused() && !deployment.down;
    this.stuckSince = stuck ? (this.stuckSince ?? time.now) : undefined;
    if (stuck && time.now > Math.max(this.stuckSince, lastTroubleAt) + RECOVERY_MS + settings.indexLagMs)
      checker.violate('An end', waiter.instanceId, `${keyOf(waiter)} waits, though every place is free`);
  }

  isPaused(): boolean {
    return this.items('pause').length > 0;
  }

  /** What is left of places and tickets. Once all work has ended, that must come to nothing. */
  leftOver(): string[] {
    return [...this.holders(), ...this.items('queue/').map(({ sk }) => sk)];
  }

  /** The broker is running a job that this call began, and the guard follows it. */
  private runsJob({ key, status, sentAt, request }: Call, forMs = Number.POSITIVE_INFINITY): boolean {
    const { broker, checker, time, settings } = this.sim;
    const next = checker.table.recordFor({ key, route: request?.route })?.next;
    // A clean-up polls for longer, and gives up its place after `pollFor`.
    const until = Math.min(Date.parse(next?.givesUpAt), sentAt + settings.policy.pollForMs);
    const polled = next?.step === 'poll' && time.now < until;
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
    const { table, storedNames } = this.sim.deployment;
    return table.backUp().filter(({ pk, sk }) => storedNames.includes(pk) && sk.startsWith(prefix));
  }
}
