import { setTimeout } from 'node:timers/promises';
import { OTHER_PLAN_ID, PLAN_ID } from '../../local/demo-broker/catalog.ts';
import { loginOf } from '../harness/config.ts';
import { eventually } from '../harness/eventually.ts';
import type { Broker } from './peers/broker.ts';
import type { Guard } from './peers/guard.ts';
import { Namespace } from './peers/namespace.ts';
import type { Relay } from './peers/relay.ts';
import type { Resource, Shown, Tenant } from './peers/tenant.ts';
import type { Scenario } from './scenario.ts';

/** The controller's eighth repeat comes after 255 s, which outlasts two of the guard's `settleFor`. */
const PATIENCE_SECONDS = 270;

class Unmet extends Error {}

export interface Cast {
  /** Of the tenant, and of the guard's platform and broker. */
  name: string;
  tenant: Tenant;
  broker: Broker;
  relay: Relay;
  /** Absent in the direct way, where the operator's steps do nothing. */
  guard?: Guard;
}

/** One scenario played one way: the steps that its script is written in, and what they noted for the judge. */
export class Play {
  /** The plan that the user last asked for. */
  plan = PLAN_ID;
  /** What someone relies on, and has not asked to delete. */
  readonly inUse = new Set<Resource>();
  /** How long the user waits for each request. */
  patienceSeconds = PATIENCE_SECONDS;
  /** The request at which the script stopped. */
  unmet?: string;
  /** Why the script could not be played. */
  error?: Error;
  startedAt = 0;
  seconds = 0;

  constructor(
    readonly scenario: Scenario,
    readonly cast: Cast,
  ) {}

  get relay() {
    return this.cast.relay;
  }

  get broker() {
    return this.cast.broker;
  }

  get ids() {
    return this.cast.tenant.ids;
  }

  /** For the steps that only service-catalog has. */
  get namespace() {
    if (this.cast.tenant instanceof Namespace) return this.cast.tenant;
    throw new Error('This step needs service-catalog.');
  }

  idOf(resource: Resource) {
    return { instanceId: this.ids.instance, bindingId: resource === 'binding' ? this.ids.binding : undefined };
  }

  async run() {
    this.startedAt = Date.now();
    try {
      await this.cast.tenant.register(this.#url(this.scenario.startsAt ?? 'guard'), loginOf(this.cast.name));
      await this.scenario.script(this);
    } catch (error) {
      if (error instanceof Unmet) this.unmet = error.message;
      else this.error = error;
    }
    this.seconds = Math.round((Date.now() - this.startedAt) / 1000);
  }

  // The user's requests. Each waits for its outcome, and ends the script if that is not what was asked for.

  async provision() {
    await this.askToProvision();
    await this.#ready('instance');
  }

  askToProvision() {
    return this.cast.tenant.createInstance(this.plan);
  }

  async update() {
    this.plan = OTHER_PLAN_ID;
    await this.cast.tenant.changePlan(this.plan);
    await this.#ready('instance');
  }

  async bind() {
    await this.cast.tenant.createBinding();
    await this.#ready('binding');
  }

  async bindInVain() {
    await this.cast.tenant.createBinding();
    await this.#waitFor('the binding to fail', () => this.cast.tenant.shown('binding') === 'failed');
  }

  unbind() {
    return this.#delete('binding');
  }

  deprovision() {
    return this.#delete('instance');
  }

  /** The user deletes what is still in use. The script goes on once the platform has shown these words, or lost it. */
  async deleteByMistake(words: string) {
    const { tenant } = this.cast;
    await tenant.delete('instance');
    await this.#waitFor(
      `the words "${words}"`,
      () => tenant.shown('instance') === 'absent' || tenant.messages('instance').includes(words),
    );
  }

  /** The operator lifts the protection of an instance that still has its data. Nobody asks for its delete again. */
  async unprotect() {
    if (!(await this.broker.hasData(this.ids.instance))) return;
    this.inUse.delete('instance');
    await this.cast.guard?.command('unprotect', this.ids.instance, '--broker', this.cast.name, '--reason', 'retired');
    await this.#becomes('instance', 'absent');
  }

  isTold(text: string) {
    return this.#waitFor(`the words "${text}"`, () => this.cast.tenant.messages('instance').includes(text));
  }

  // What happens around them.

  /** A database with data in it, which neither the cluster nor the guard knows. */
  async older() {
    await this.broker.seed(this.ids.instance);
    await this.#use('instance');
  }

  /** The cluster loses the object. The next `provision` or `bind` is then its restore from a backup. */
  loseObject(resource: Resource = 'instance') {
    return this.namespace.lose(resource);
  }

  /** Waits for the first call at this endpoint. */
  async brokerIsCalled(endpoint: string) {
    await this.#waitFor(`a call to ${endpoint}`, () => this.relay.calls.some((call) => call.endpoint === endpoint));
  }

  /** The broker refuses connections from before the request until `seconds` after the platform has taken it up. */
  async duringOutage(seconds: number, request: () => Promise<unknown>) {
    await this.relay.close();
    await this.#interrupted(seconds, request, () => this.relay.open());
  }

  /** An outage for which the operator pauses the guard. */
  async duringPause(seconds: number, request: () => Promise<unknown>) {
    const { guard, name } = this.cast;
    await guard?.command('pause', '--broker', name);
    await this.relay.close();
    await this.#interrupted(seconds, request, async () => {
      await this.relay.open();
      await guard?.command('resume', '--broker', name);
    });
  }

  async pointAt(target: 'broker' | 'guard') {
    if (this.cast.guard) await this.namespace.changeBrokerUrl(this.#url(target));
  }

  /** The README's way in, up to the switch. The scenario starts at the broker, with the guard observing. */
  async adopt() {
    const {
      cast: { guard, name },
      namespace,
    } = this;
    await this.pointAt('guard');
    await guard?.adopt(name, [namespace.object('instance'), namespace.object('binding')].filter(Boolean));
  }

  startGuarding() {
    this.cast.guard?.setMode(this.cast.name, 'guard');
  }

  wait(seconds: number) {
    return setTimeout(seconds * 1000);
  }

  #url(target: 'broker' | 'guard') {
    const { guard, name } = this.cast;
    return guard && target === 'guard' ? guard.urlOf(name) : this.relay.url;
  }

  async #ready(resource: Resource) {
    await this.#becomes(resource, 'ready');
    await this.#use(resource);
  }

  async #use(resource: Resource) {
    if (this.inUse.has(resource) || (await this.broker.copies(this.idOf(resource))) === 0) return;
    if (resource === 'instance') await this.broker.writeData(this.ids.instance);
    this.inUse.add(resource);
  }

  async #delete(resource: Resource) {
    this.inUse.delete(resource);
    await this.cast.tenant.delete(resource);
    await this.#becomes(resource, 'absent');
  }

  async #becomes(resource: Resource, wanted: Shown) {
    const shown = () => this.cast.tenant.shown(resource);
    await this.#waitFor(`the ${resource} to be ${wanted}`, () => [wanted, 'failed'].includes(shown()));
    if (shown() === 'failed') throw new Unmet(`the ${resource} failed for good`);
  }

  async #waitFor(what: string, isThere: () => boolean) {
    await eventually(isThere, this.patienceSeconds * 1000).catch(() => {
      throw new Unmet(`waited ${this.patienceSeconds} s for ${what}`);
    });
  }

  async #interrupted(seconds: number, request: () => Promise<unknown>, end: () => Promise<unknown>) {
    let isOver = false;
    const outcome = request().finally(() => {
      isOver = true;
    });
    const interruption = eventually(() => isOver || this.cast.tenant.isCalling(), Infinity)
      .then(() => this.wait(seconds))
      .then(end);
    await Promise.allSettled([outcome, interruption]);
    await Promise.all([interruption, outcome]);
  }
}
