import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Context, Decision, ResourceRecord, Signature } from '../../functions/lifecycle/index.ts';
import { importInstance, type State } from '../../functions/lifecycle/index.ts';
import { contextOf } from '../../functions/shared/services.ts';
import { updateRecord } from '../../functions/shared/update-record.ts';
import type { ResourceId } from '../../local/demo-broker/call.ts';
import type { RequestOptions } from '../../local/platform-client.ts';
import { configOf } from './config.ts';
import { type Answer, type Fault, PLAN_ID, type Scene, type SceneOptions, SERVICE_ID, useScenes } from './index.ts';
import { storedRecord, storedState } from './records.ts';

export const KINDS = ['instance', 'binding'] as const;
export type Kind = (typeof KINDS)[number];

export const SYNC = { acceptsIncomplete: false };
export const DIFFERENT = { body: { parameters: { size: 2 } } };
export const BUSY = { status: 422, json: { error: 'ConcurrencyError' } };

export const MANUAL: Fault = { async: { durationMs: 'manual' } };
export const FAILS_LATER: Fault = { async: { durationMs: 0, state: 'failed', description: 'out of disks' } };
export const REFUSES: Fault = { status: 400, body: { description: 'not like that' } };
export const LEAVES_DOUBT: Fault = { apply: true, status: 500, body: { description: 'disk full' } };

/** A backoff that outlasts the test, so that the guard stays between two attempts. */
export const STUCK = { backoff: { min: '10m', max: '10m' } };
/** For a deadline before which a first call must get out, even on a busy machine. */
export const ROOMY_MS = 4000;
export const ROOMY = `${ROOMY_MS}ms`;

const BY = { by: 'test' };

const ENDPOINTS = {
  instance: { create: 'provision', delete: 'deprovision', poll: 'pollInstance', fetch: 'fetchInstance' },
  binding: { create: 'bind', delete: 'unbind', poll: 'pollBinding', fetch: 'fetchBinding' },
} as const;

/** One instance or binding in a scene, so that one test serves for both. */
export class Subject {
  readonly scene: Scene;
  readonly id: ResourceId;

  constructor(scene: Scene, id: ResourceId) {
    this.scene = scene;
    this.id = id;
  }

  /** As the guard names it. */
  get resource() {
    return { broker: this.scene.name, ...this.id };
  }

  get broker() {
    return this.scene.broker;
  }

  get platform() {
    return this.scene.platform;
  }

  /** The broker's endpoints for this kind of resource. */
  get on() {
    return ENDPOINTS[this.id.bindingId ? 'binding' : 'instance'];
  }

  get instance() {
    return new Subject(this.scene, { instanceId: this.id.instanceId });
  }

  /** The methods of the changing calls that the broker got, such as `PUT DELETE PUT`. */
  get sent() {
    const calls = this.broker.calls('changing', this.id);
    return calls.map((call) => call.method).join(' ');
  }

  get copies() {
    return this.broker.holds(this.id);
  }

  newBinding() {
    return new Subject(this.scene, { instanceId: this.id.instanceId, bindingId: randomUUID() });
  }

  newInstance() {
    return new Subject(this.scene, { instanceId: randomUUID() });
  }

  /** The same resource, as another platform sees it. */
  as(platform: string) {
    return new Subject({ ...this.scene, platform: this.scene.guard.client(platform, this.scene.name) }, this.id);
  }

  calls(what: keyof typeof ENDPOINTS.instance) {
    return this.broker.calls(this.on[what], this.id);
  }

  put(options?: RequestOptions) {
    return this.id.bindingId ? this.platform.bind(this.id, options) : this.platform.provision(this.id, options);
  }

  patch(options?: RequestOptions) {
    return this.platform.update(this.id, options);
  }

  delete(options?: RequestOptions) {
    return this.id.bindingId ? this.platform.unbind(this.id, options) : this.platform.deprovision(this.id, options);
  }

  fetch(options?: RequestOptions) {
    return this.platform.fetch(this.id, options);
  }

  poll(answer?: Answer) {
    return this.platform.poll(answer ?? this.id);
  }

  /** Creates it, with nothing going wrong. */
  async made() {
    const answer = await this.put(SYNC);
    expect(answer.status).toBe(201);
    return answer;
  }

  /** The body of the poll that ends a 202. On a busy machine a success may come before the 202 does. */
  async end(pending: Answer | Promise<Answer>) {
    const answer = await pending;
    if (answer.status === 200 || answer.status === 201) return (await this.poll()).json;
    expect(answer.status, answer.text).toBe(202);
    return until(async () => {
      const { status, json } = await this.poll(answer);
      expect(status).toBe(200);
      expect(json.state).not.toBe('in progress');
      return json;
    });
  }

  /** Waits until the broker has had this many calls of one kind. */
  called(what: keyof typeof ENDPOINTS.instance, times = 1) {
    return until(() => expect(this.calls(what).length).toBeGreaterThanOrEqual(times));
  }

  record() {
    return storedRecord(this.scene.guard.services, this.resource);
  }

  state() {
    return storedState(this.scene.guard.services, this.resource);
  }

  reaches(state: State | undefined) {
    return until(async () => expect(await this.state()).toBe(state));
  }

  /** Waits until nothing is left to do, which is what makes "no DELETE was sent" final. */
  async rests(state: State) {
    const found = await until(async () => {
      const record = await this.record();
      expect(record?.work).toBeUndefined();
      const itsState = await this.state();
      // Work may have begun between the two reads.
      expect((await this.record())?.version).toBe(record?.version);
      return itsState;
    });
    expect(found).toBe(state);
  }

  /** Sets the platform's `answerWithin` for the requests that follow. */
  answerWithin(ms: number) {
    const platform = this.scene.guard.services.config.platforms.find(
      ({ name }) => name === this.platform.login.username,
    );
    Object.assign(platform ?? {}, { answerWithinMs: ms });
  }

  /** Applies one of the operator's rules. */
  async operate(rule: (record: ResourceRecord, signature: Signature, moment: Context) => Decision) {
    const { services } = this.scene.guard;
    await this.#rule((record) => (record ? rule(record, BY, contextOf(services, record)) : { refused: 'no record' }));
  }

  /** Puts it at the broker and imports it. */
  async imported() {
    const { resource } = this;
    const found = { resource, platform: this.platform.login.username, serviceId: SERVICE_ID, planId: PLAN_ID };
    this.broker.seed(this.id);
    await this.#rule((record) => importInstance(record, found, BY, Date.now()));
  }

  #rule(decide: (record: ResourceRecord | undefined) => Decision) {
    return updateRecord(this.scene.guard.services, this.resource, (record) => {
      const ruling = decide(record);
      if ('refused' in ruling) throw new Error(ruling.refused);
      return ruling;
    });
  }
}

/**
 * Gives each test a resource that does not exist yet; a binding's instance does. Deadlines are far unless a test says
 * otherwise, and the sweeper is off, so that it can't make up for a state machine that loses its way.
 */
export function useStage() {
  const policy = { callTimeout: '10m', retryFor: '10m', pollFor: '10m', cleanFor: '10m' };
  const scene = useScenes({ policy }, { sweepEveryMs: false });
  return async (kind: Kind, options: SceneOptions = {}) => {
    const made = await scene({ ...options, platform: { answerWithin: '25s', ...options.platform } });
    const instance = new Subject(made, { instanceId: randomUUID() });
    if (kind === 'instance') return instance;
    await instance.made();
    return instance.newBinding();
  };
}

/** Lets a second platform, which is no adopter, use a subject's broker. */
export function stranger(subject: Subject) {
  const { guard, name, broker } = subject.scene;
  const other = `${name}-stranger`;
  const written = { platforms: { [other]: { answerWithin: '25s' } } };
  guard.services.config.platforms.push(...configOf(written, { [name]: broker }).platforms);
  return subject.as(other);
}

/** Like `eventually`, but it asks less and less often, since most checks here cost a read of the table. */
export async function until<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  const giveUpAt = Date.now() + 25_000;
  for (let waitMs = 40; ; waitMs = Math.min(waitMs * 1.5, 300)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
    }
    await setTimeout(waitMs);
  }
}

export function many<Result>(count: number, make: () => Promise<Result>) {
  return Promise.all(Array.from({ length: count }, make));
}

export function statuses(answers: { status: number }[]) {
  return answers.map(({ status }) => status);
}

/** The time from the arrival of one call to that of the next. Load can only lengthen it. */
export function gaps(calls: { startedAt: number }[]) {
  return calls.slice(1).map((call, index) => call.startedAt - (calls[index]?.startedAt ?? 0));
}
