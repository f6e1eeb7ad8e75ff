import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { ResourceId } from '../../../local/demo-broker/call.ts';
import type { RawAnswer, RequestOptions } from '../../../local/platform-client.ts';
import { type Endpoint, PLAN_ID, type PlatformClient } from '../../harness/index.ts';
import type { Profile } from './profiles.ts';
import { breach } from './spec.ts';

type Change = 'provision' | 'update' | 'deprovision' | 'bind' | 'unbind';

/** What the platform tells its user. `error` is a 5xx or a timeout, `busy` a 409 or 422, and `failed` a poll's word. */
export interface Outcome {
  state: 'succeeded' | 'failed' | 'rejected' | 'busy' | 'error' | 'malformed';
  description?: unknown;
  credentials?: unknown;
}

const PAUSE_MS = 60;
const MAX_ROUNDS = 400;
/** Added to each timeout, for a busy machine. A slow broker is slower still: it waits for the platform's answer. */
const ALLOWANCE_MS = 15_000;
const TIMED_OUT: RawAnswer = { status: 504, headers: {}, text: '', json: { description: 'The platform gave up.' } };

/** Drives operations to their end as one profile says, and reads every answer strictly. */
export class ModelPlatform {
  /** Shortens the profile's timeout. */
  scale = 1;
  timeouts = 0;
  /** Called with each answer, before the platform acts on it. */
  onAnswer = (): void => {};
  #bindingsRetrievable = false;

  constructor(
    readonly profile: Profile,
    readonly client: PlatformClient,
  ) {}

  async register(): Promise<Outcome> {
    const answer = await this.#call((options) => this.client.catalog(options));
    const [service] = (answer.json.services ?? []) as Record<string, unknown>[];
    this.#bindingsRetrievable = service?.bindings_retrievable === true;
    return read(answer, 'catalog');
  }

  get bindsAsynchronously(): boolean {
    const { asyncBinds } = this.profile;
    return asyncBinds === 'always' || (asyncBinds === 'ifRetrievable' && this.#bindingsRetrievable);
  }

  async provision(id: ResourceId): Promise<Outcome> {
    for (let round = 1; ; round++) {
      const outcome = await this.#create('provision', id);
      const again = this.profile.retriesProvisions && ['busy', 'error', 'failed'].includes(outcome.state);
      if (!again || round === MAX_ROUNDS) return outcome;
      await setTimeout(PAUSE_MS);
    }
  }

  update(id: ResourceId, parameters: object): Promise<Outcome> {
    return this.#operate('update', id, { parameters, plan_id: this.profile.omitsUnchangedPlan ? undefined : PLAN_ID });
  }

  bind(id: ResourceId): Promise<Outcome> {
    return this.#create('bind', id);
  }

  unbind(id: ResourceId): Promise<Outcome> {
    return this.#operate('unbind', id);
  }

  deprovision(id: ResourceId): Promise<Outcome> {
    return this.#operate('deprovision', id);
  }

  async #create(change: 'provision' | 'bind', id: ResourceId): Promise<Outcome> {
    const outcome = await this.#operate(change, id);
    if (this.profile.cleansUpAfter.some((state) => state === outcome.state)) {
      const cleanUp = change === 'bind' ? 'unbind' : 'deprovision';
      await (this.profile.ignoresCleanUpResult ? this.#send(cleanUp, id) : this.#operate(cleanUp, id));
    }
    return outcome;
  }

  async #operate(change: Change, id: ResourceId, body?: object): Promise<Outcome> {
    const repeats = this.profile.repeatsBeforePolls && change !== 'update';
    let answer = await this.#send(change, id, body);
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const outcome = this.#read(answer, change);
      if (answer.status !== 202 || outcome.state !== 'succeeded') return outcome;
      const end = await this.#poll(change, id, answer.json.operation);
      if (end) return end.state === 'succeeded' && change === 'bind' ? this.#credentials(id) : end;
      await setTimeout(PAUSE_MS);
      if (repeats) answer = await this.#send(change, id, body);
    }
    throw new Error(`The ${change} never ended.`);
  }

  /** Gives nothing while the operation goes on. */
  async #poll(change: Change, id: ResourceId, operation: unknown): Promise<Outcome | undefined> {
    const { manglesOperation, isFatalPoll } = this.profile;
    const key = manglesOperation ? (change === 'provision' ? operation : '') : encodeURIComponent(String(operation));
    const binding = id.bindingId ? `/service_bindings/${id.bindingId}` : '';
    const query = operation === undefined ? '' : `?operation=${key}`;
    const path = `/v2/service_instances/${id.instanceId}${binding}/last_operation${query}`;
    const answer = await this.#call((options) => this.client.request('GET', path, options));
    const { status, json } = answer;
    if (status !== 200) {
      if (isFatalPoll(status)) return { state: 'failed', description: `A poll was answered ${status}.` };
      return status === 410 && isDelete(change) ? { state: 'succeeded' } : undefined;
    }
    const outcome = read(answer, 'pollInstance');
    if (outcome.state === 'malformed') return outcome;
    if (json.state === 'in progress') return undefined;
    return json.state === 'failed' ? { state: 'failed', description: json.description } : outcome;
  }

  async #credentials(id: ResourceId): Promise<Outcome> {
    if (this.profile.repeatsBeforePolls) return this.#read(await this.#send('bind', id), 'bind');
    if (!this.#bindingsRetrievable) return { state: 'malformed', description: 'The binding cannot be fetched.' };
    return read(await this.#call((options) => this.client.fetch(id, options)), 'fetchBinding');
  }

  async #send(change: Change, id: ResourceId, body?: object): Promise<RawAnswer> {
    const request = { acceptsIncomplete: this.#takes202(change), body: { ...this.profile.body, ...body } };
    const given = isDelete(change) ? { ...request, body: undefined } : request;
    const once = () => this.#call((options) => this.client[change](id, { ...given, ...options }));
    if (!this.profile.sendsTwice || change === 'update') return once();
    // The controller acts on whichever answer is worse.
    const [first, second] = await Promise.all([once(), once()]);
    return this.#read(first, change).state === 'succeeded' ? second : first;
  }

  async #call(send: (options: RequestOptions) => Promise<RawAnswer>): Promise<RawAnswer> {
    const { apiVersion, newRequestIdentities, waitsMs } = this.profile;
    const signal = waitsMs ? AbortSignal.timeout(waitsMs * this.scale + ALLOWANCE_MS) : undefined;
    const identity = newRequestIdentities ? randomUUID() : undefined;
    const headers = { 'x-broker-api-version': apiVersion, 'x-broker-api-request-identity': identity };
    const answer = await send({ headers, signal }).catch((error) => {
      if (!signal?.aborted) throw error;
      this.timeouts++;
      return TIMED_OUT;
    });
    this.onAnswer();
    return answer;
  }

  #read(answer: RawAnswer, change: Change): Outcome {
    const outcome = read(answer, change, this.#takes202(change));
    const gone = answer.status === 410 && isDelete(change) && outcome.state === 'rejected';
    return gone && !this.profile.goneIsError ? { state: 'succeeded' } : outcome;
  }

  #takes202(change: Change): boolean {
    return (change !== 'bind' && change !== 'unbind') || this.bindsAsynchronously;
  }
}

function isDelete(change: Change): boolean {
  return change === 'unbind' || change === 'deprovision';
}

function read(answer: RawAnswer, endpoint: Endpoint, acceptsIncomplete = false): Outcome {
  const { status, json } = answer;
  const fault = answer === TIMED_OUT ? undefined : breach(answer, endpoint, acceptsIncomplete);
  if (fault) return { state: 'malformed', description: fault };
  if (status < 300) return { state: 'succeeded', credentials: json.credentials };
  const state = status >= 500 ? 'error' : status === 409 || status === 422 ? 'busy' : 'rejected';
  return { state, description: json.description };
}
