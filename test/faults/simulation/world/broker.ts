import { SECRET } from '../checker/secrecy.ts';
import { type Call, instanceOf, isBinding, type Thing } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';

export interface Traits {
  /** What a PUT does to an id that is taken. */
  repeatedCreate: 'idempotent' | 'conflict' | 'doubles';
  async: 'never' | 'sometimes' | 'required';
  /** What a DELETE does while an asynchronous create runs. `misses`: it finds nothing, and the create goes on. */
  deleteOfRunning: 'stops' | 'refuses' | 'misses';
  /** A poll without the broker's `operation` is a 400. */
  needsOperation: boolean;
  retrievable: boolean;
  absent: 404 | 410;
  /** A deprovision takes the instance's bindings with it. */
  cascades: boolean;
  jobFailureRate: number;
}

export interface Said {
  status: number;
  body: object;
}

interface Job {
  token: string;
  method: Call['method'];
  state: 'in progress' | 'succeeded' | 'failed';
}

export const SERVICE = 'service';
export const PLAN = 'plan';

/** A broker that does what it says. Whatever goes wrong on the way to it and back is the network's doing. */
export class Broker {
  private readonly latestJobs = new Map<string, Job>();
  private readonly jobs = new Map<string, Job>();
  private readonly traits: Traits;
  private errors = 0;

  constructor(private readonly sim: Simulation) {
    this.traits = sim.settings.traits;
  }

  get busy(): boolean {
    return [...this.jobs.values()].some(({ state }) => state === 'in progress');
  }

  catalog(): Said {
    const { retrievable } = this.traits;
    const fetches = { instances_retrievable: retrievable, bindings_retrievable: retrievable };
    return { status: 200, body: { services: [{ id: SERVICE, ...fetches, plans: [{ id: PLAN }] }] } };
  }

  /** Each error has a text of its own, by which the checker finds it in a description. */
  error(status: number, error?: string): Said {
    return { status, body: { error, description: `${SECRET} error ${++this.errors};` } };
  }

  handle(call: Call): Said {
    if (call.method === 'GET') return call.poll ? this.poll(call) : this.fetch(call);
    if (this.traits.async === 'required' && !call.acceptsIncomplete) return this.error(422, 'AsyncRequired');
    if (call.method === 'PUT') return this.create(call);
    return call.method === 'PATCH' ? this.update(call) : this.delete(call);
  }

  /** What an operator does before `resolve`. */
  removeByHand(key: string): void {
    const job = this.running(key);
    if (job) job.state = 'failed';

    for (const thing of this.sim.ledger.present(key)) this.remove(thing, 'operator');
  }

  /** A rejected unbind counts as gone once the instance is, so a broker that rejects one has no such binding. */
  reject(call: Call): Said {
    const orphans =
      call.method === 'DELETE' ? this.sim.ledger.present(call.key).filter(({ orphaned }) => orphaned) : [];
    for (const thing of orphans) this.remove(thing, 'its instance');
    return this.error(400);
  }

  private create(call: Call): Said {
    const { ledger } = this.sim;
    const { key } = call;
    const job = this.running(key);
    const existing = ledger.present(key).at(-1);
    if (isBinding(key) && ledger.present(instanceOf(key)).at(-1)?.state !== 'ready') return this.error(404);
    if (job && job.method !== 'PUT') return this.error(422, 'ConcurrencyError');
    if (existing && this.traits.repeatedCreate === 'doubles' && !existing.madeBy) return this.error(500);
    if (existing && this.traits.repeatedCreate !== 'doubles') {
      if (this.traits.repeatedCreate === 'conflict' || existing.tag !== call.tag) return this.error(409);
      if (existing.state === 'broken') return this.error(500);
      existing.vouchedTo.add(call.request);
      if (!job) return { status: 200, body: this.describe(existing) };
      return call.acceptsIncomplete ? this.accepted(job) : this.error(422, 'ConcurrencyError');
    }
    const thing = ledger.add(key, call.tag, call.request);
    this.sim.checker.made(thing);
    return this.work(call, { status: 201, body: this.describe(thing) }, (succeeded) => {
      thing.state = succeeded ? 'ready' : 'broken';
    });
  }

  private update(call: Call): Said {
    const thing = this.sim.ledger.present(call.key).at(-1);
    if (this.running(call.key)) return this.error(422, 'ConcurrencyError');
    if (thing?.state !== 'ready') return this.error(404);
    return this.work(call, { status: 200, body: {} }, (succeeded) => {
      if (succeeded) call.appliedAt = this.sim.time.now;
    });
  }

  private delete(call: Call): Said {
    const job = this.running(call.key);
    const thing = this.sim.ledger.present(call.key).at(-1);
    const { deleteOfRunning } = this.traits;
    if (job?.method === 'DELETE' && call.acceptsIncomplete) return this.accepted(job);
    if (job && (job.method !== 'PUT' || deleteOfRunning === 'refuses')) return this.error(422, 'ConcurrencyError');
    if (!thing || (job && deleteOfRunning === 'misses'))
      return this.gone(call, { status: this.traits.absent, body: {} });
    if (job) {
      job.state = 'failed';
      thing.state = 'broken';
    }
    const by = this.sim.checker.deleting(thing, call);
    return this.work(call, { status: 200, body: {} }, (succeeded) => {
      if (succeeded) this.remove(thing, by);
    });
  }

  private poll(call: Call): Said {
    const { random, ledger } = this.sim;
    if (call.operation === undefined && this.traits.needsOperation) return this.error(400);
    const job = call.operation === undefined ? this.latestJobs.get(call.key) : this.jobs.get(call.operation);
    const absent = { status: this.traits.absent, body: {} };
    if (!job) return ledger.present(call.key).length > 0 ? { status: 200, body: { state: 'succeeded' } } : absent;
    if (job.method === 'DELETE' && job.state === 'succeeded' && random.chance(0.6)) return absent;
    return { status: 200, body: { ...this.error(200).body, state: job.state } };
  }

  private fetch(call: Call): Said {
    const thing = this.sim.ledger.present(call.key).at(-1);
    if (thing?.state !== 'ready') return this.error(404);
    thing.vouchedTo.add(call.request);
    return { status: 200, body: { service_id: SERVICE, plan_id: PLAN, ...this.describe(thing) } };
  }

  /** Does it now, or as a job that may outlast every deadline of the guard's. */
  private work(call: Call, done: Said, finish: (succeeded: boolean) => void): Said {
    const { random, time, settings, script } = this.sim;
    const { async, jobFailureRate } = this.traits;
    if (async === 'never' || !call.acceptsIncomplete || (async === 'sometimes' && random.chance(0.4))) {
      this.latestJobs.delete(call.key);
      finish(true);
      return done;
    }
    const large = random.chance(0.03) ? 'x'.repeat(9000) : '';
    const job: Job = { token: `job ${this.jobs.size}&${large}`, method: call.method, state: 'in progress' };
    this.jobs.set(job.token, job);
    this.latestJobs.set(call.key, job);
    const longestMs = random.chance(0.15) ? 2 * settings.policy.pollForMs + settings.policy.cleanForMs : 30_000;
    time.after(script.jobsMs?.shift() ?? random.span(300, longestMs), () => {
      if (job.state !== 'in progress') return;
      job.state = random.chance(jobFailureRate) ? 'failed' : 'succeeded';
      this.sim.trace(call.key, 'broker', () => `${call.method} ${call.key}: its job has ${job.state}`);
      finish(job.state === 'succeeded');
    });
    return this.accepted(job);
  }

  private remove(thing: Thing, by: Thing['removedBy']): void {
    const { ledger, time } = this.sim;
    thing.removedBy ??= by;
    ledger.of(thing.key).goneAt = time.now;
    this.sim.trace(thing.key, 'broker', () => `removes ${thing.key} #${thing.serial}, for ${by}`);
    for (const binding of ledger.bindingsOf(thing.key)) {
      binding.orphaned = true;
      if (!this.traits.cascades) continue;
      const job = this.running(binding.key);
      if (job) job.state = job.method === 'DELETE' ? 'succeeded' : 'failed';
      this.remove(binding, 'its instance');
    }
  }

  private gone(call: Call, said: Said): Said {
    this.sim.ledger.of(call.key).goneAt = this.sim.time.now;
    return said;
  }

  private running(key: string): Job | undefined {
    const job = this.latestJobs.get(key);
    return job?.state === 'in progress' ? job : undefined;
  }

  private accepted(job: Job): Said {
    return { status: 202, body: { operation: job.token, dashboard_url: null } };
  }

  private describe({ key, serial }: Thing): object {
    if (!isBinding(key)) return { dashboard_url: `https://dashboard.invalid/${serial}`, metadata: null };
    const certificate = serial % 8 === 0 ? 'x'.repeat(9000) : undefined;
    return { credentials: { serial, password: SECRET, certificate }, syslog_drain_url: null };
  }
}
