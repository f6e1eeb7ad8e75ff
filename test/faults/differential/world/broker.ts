import { isDeepStrictEqual } from 'node:util';
import type { ResourceId } from '../../../../local/demo-broker/call.ts';
import { demoCatalog, PLAN_ID } from '../../../../local/demo-broker/catalog.ts';
import type { Time } from '../../simulation/world/time.ts';
import type { Habits } from './habits.ts';

export const REASON = 'the quota is 5 GB';
export const BAD = { size: 'huge' };
export const REGION = 'eu';

export interface Call {
  method: string;
  /** `instance` or `instance/binding`; empty for the catalog. */
  key: string;
  poll: boolean;
  acceptsIncomplete: boolean;
  region?: string;
  body: { plan_id?: string; parameters?: object };
  sentAt: number;
  jobFails?: boolean;
}

export interface Said {
  status: number;
  body: object;
}

interface Copy {
  ready: boolean;
  planId: string;
  parameters?: object;
  password: string;
  full?: boolean;
}

interface Resource {
  copy?: Copy;
  /** Earlier copies, which no request can reach any more. */
  orphans: number;
  job?: { method: string; state: 'in progress' | 'succeeded' | 'failed'; stop(): void };
  /** When the latest PATCH or DELETE that took effect was sent. */
  changedAt?: number;
  revoked?: boolean;
}

export const keyOf = ({ instanceId, bindingId }: ResourceId): string =>
  bindingId ? `${instanceId}/${bindingId}` : instanceId;

const said = (status: number, body: object = {}): Said => ({ status, body });
const BUSY = said(422, { error: 'ConcurrencyError' });
const ACCEPTED = said(202, { operation: 'job', acme_ticket: 'T-1' });

/** A broker on a good day. What it holds is the truth by which both plays are judged. */
export class Broker {
  readonly resources = new Map<string, Resource>();
  private passwords = 0;
  private hurried = false;

  constructor(
    private readonly time: Time,
    private readonly habits: Habits,
  ) {}

  get busy(): boolean {
    return [...this.resources.values()].some(({ job }) => job?.state === 'in progress');
  }

  seed(id: ResourceId): void {
    this.at(keyOf(id)).copy = { ready: true, planId: PLAN_ID, parameters: { size: 1 }, password: 'old' };
  }

  /** Meanwhile its jobs end by the first poll, which keeps the setting of a scene cheap. */
  async quickly<T>(work: () => Promise<T>): Promise<T> {
    this.hurried = true;
    const result = await work();
    this.hurried = false;
    return result;
  }

  /** What happens to an instance without any request. */
  change(id: ResourceId, changes: Partial<Copy>): void {
    Object.assign(this.at(keyOf(id)).copy ?? {}, changes);
  }

  revoke(id: ResourceId): void {
    Object.assign(this.at(keyOf(id)), { copy: undefined, revoked: true });
  }

  /** Whether it has the resource ready, and with these parameters and a binding's credentials, if they are given. */
  serves(id: ResourceId, parameters?: object, credentials?: { password?: string }): boolean {
    const { copy } = this.at(keyOf(id));
    if (!copy?.ready || (parameters && !isDeepStrictEqual(copy.parameters, parameters))) return false;
    return !id.bindingId || !credentials || credentials.password === copy.password;
  }

  refusal(status: number): Said {
    return said(status, { description: `${this.habits.wordy ? 'Refreshing state. '.repeat(90) : ''}No: ${REASON}.` });
  }

  handle(call: Call): Said {
    if (!call.key) return said(200, this.catalog());
    const key = this.habits.regional && call.region !== REGION ? `elsewhere:${call.key}` : call.key;
    const resource = this.at(key);
    if (call.method === 'GET') return call.poll ? this.poll(resource) : this.fetch(resource, key);
    if (call.method === 'PUT') return this.create(resource, key, call);
    return call.method === 'PATCH' ? this.update(resource, call) : this.delete(resource, key, call);
  }

  private catalog(): object {
    const { retrievable, maximumPollingSeconds } = this.habits;
    const catalog = demoCatalog({ instances_retrievable: retrievable, bindings_retrievable: retrievable });
    for (const plan of Object(catalog.services[0]).plans) plan.maximum_polling_duration = maximumPollingSeconds;
    return catalog;
  }

  private create(resource: Resource, key: string, call: Call): Said {
    const { repeatedCreate, leavesRemains } = this.habits;
    const { plan_id: planId = '', parameters } = call.body;
    const [instance = '', binding] = key.split('/');
    const running = resource.job?.state === 'in progress' && resource.job.method;
    if (binding && !this.at(instance).copy?.ready) return said(404, { description: 'No such instance.' });
    if (running && running !== 'PUT') return BUSY;
    // Or Korifi, which repeats its PUT before it polls, would start the job anew and never hear of the failure.
    if (resource.job?.method === 'PUT' && resource.job.state === 'failed') return ACCEPTED;
    const { copy: old } = resource;
    if (old && repeatedCreate === 'conflict') return said(409);
    if (old && repeatedCreate === 'idempotent' && (running || old.ready)) {
      if (old.planId !== planId || !isDeepStrictEqual(old.parameters, parameters)) return said(409);
      return running ? ACCEPTED : said(200, replyOf(old, key));
    }

    const bad = isDeepStrictEqual(parameters, BAD);
    if (bad && this.habits.refusesWith === 400) return this.refusal(400);
    if (old && repeatedCreate === 'doubles') resource.orphans++;
    const copy = { ready: false, planId, parameters, password: `password-${++this.passwords}` };
    resource.copy = copy;
    const succeed = () => {
      copy.ready = true;
      return said(201, replyOf(copy, key));
    };
    return this.work(resource, call, bad, succeed, () => {
      if (!leavesRemains) resource.copy = undefined;
    });
  }

  private update(resource: Resource, call: Call): Said {
    const { copy, job } = resource;
    if (job?.state === 'in progress') return BUSY;
    if (!copy?.ready) return said(404, { description: 'No such instance.' });
    const { plan_id: planId = copy.planId, parameters = copy.parameters } = call.body;
    return this.work(resource, call, isDeepStrictEqual(parameters, BAD), () => {
      Object.assign(copy, { planId, parameters });
      resource.changedAt = call.sentAt;
      return said(200);
    });
  }

  private delete(resource: Resource, key: string, call: Call): Said {
    const { copy, job } = resource;
    if (job?.state === 'in progress' && job.method === 'DELETE') return call.acceptsIncomplete ? ACCEPTED : BUSY;
    if (job?.state === 'in progress' && this.habits.deleteOfRunning === 'refuses') return BUSY;
    if (job?.state === 'failed') resource.job = undefined;
    if (!copy) return said(410);
    return this.work(resource, call, copy.full === true, () => {
      for (const [other, each] of this.resources)
        if (other === key || other.startsWith(`${key}/`))
          Object.assign(each, { copy: undefined, changedAt: call.sentAt });
      return said(200);
    });
  }

  /** Does it at once, or in a job. */
  private work(resource: Resource, call: Call, refused: boolean, succeed: () => Said, fail = () => {}): Said {
    const { async, refusesWith, jobMs } = this.habits;
    const later = call.acceptsIncomplete && (async === 'all' || (async === 'instances' && !call.key.includes('/')));
    resource.job?.stop();
    resource.job = undefined;
    if (refused && !(later && refusesWith === 'failed')) {
      fail();
      return this.refusal(refusesWith === 400 ? 400 : 500);
    }
    if (!later) return succeed();
    const job: Resource['job'] = {
      method: call.method,
      state: 'in progress',
      stop: this.time.after(this.hurried ? 500 : jobMs, () => {
        job.state = refused || call.jobFails ? 'failed' : 'succeeded';
        (job.state === 'failed' ? fail : succeed)();
      }),
    };
    resource.job = job;
    return ACCEPTED;
  }

  private poll({ job, copy }: Resource): Said {
    if (this.habits.async === 'never') return said(404, { description: 'No such route.' });
    if (!job) return copy ? said(200, { state: copy.ready ? 'succeeded' : 'failed' }) : said(410);
    if (job.method === 'DELETE' && job.state === 'succeeded' && this.habits.finishedDelete === 410) return said(410);
    return said(200, { state: job.state, acme_cost: 3, ...(job.state === 'failed' && this.refusal(200).body) });
  }

  private fetch({ copy }: Resource, key: string): Said {
    if (!this.habits.retrievable) return said(404, { description: 'No such route.' });
    return copy?.ready ? said(200, { plan_id: copy.planId, ...replyOf(copy, key) }) : said(404);
  }

  private at(key: string): Resource {
    const resource = this.resources.get(key) ?? { orphans: 0 };
    this.resources.set(key, resource);
    return resource;
  }
}

function replyOf({ password }: Copy, key: string): object {
  return key.includes('/') ? { credentials: { password } } : {};
}
