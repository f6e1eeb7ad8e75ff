import type { Exchange } from '../../../functions/osb/exchange.ts';
import { describeProblem } from '../../../functions/osb/problem.ts';
import { Connection } from '../../behaviour/platforms/connection.ts';
import { ModelPlatform } from '../../behaviour/platforms/model-platform.ts';
import type { Product } from '../simulation/simulation.ts';
import { EPOCH, Time } from '../simulation/world/time.ts';
import { type Harm, harmsOf } from './harms.ts';
import { PLOTS } from './plots.ts';
import { situationOf } from './situation.ts';
import type { Story } from './story.ts';
import { type Step, User } from './user.ts';
import { ANSWERS, type AnswerName, Line, type Trouble } from './world/answers.ts';
import { Broker, type Call, REASON, REGION } from './world/broker.ts';
import { type Sent, type Server, VirtualClient, virtualTiming } from './world/client.ts';
import { Faults } from './world/faults.ts';
import { Guard } from './world/guard.ts';
import { Script } from './world/script.ts';

export interface Result {
  steps: Step[];
  harms: Harm[];
  /** The platform was still at work when the user left, so it may yet take or remove what is spare. */
  unfinished: boolean;
  /** The situation in which a longer script would have given its next answer, if there was one. */
  next?: string;
  /** Whether an operator is shown the resource, as a leftover or for review. */
  listed: boolean;
  /** Whether a changing call reached the broker while an earlier one that got no answer had yet to land, or to end its job. */
  overtook: boolean;
  /** What became of its calls. */
  heard: ReadonlySet<AnswerName>;
  trace: string[];
}

interface Options {
  product?: Product;
  trace?: boolean;
  /** What is left of a script when the user's step ends, or a fault that no call met, goes to the user's second try. */
  everyAnswer?: boolean;
  /** Told of each answer of a script. */
  onAnswer?(): void;
  /** Asked where a script has run out, and where the user's step has ended. A play that stops has no true result. */
  stopsAt?(situation: string, at: 'next call' | 'end of step'): boolean;
}

/** Several times as long as any story's faults, and shorter than the default `retryFor`. */
export const PATIENCE_MS = 45 * 60_000;
/** How long work may go on after the user has left. It covers the clean-up of an unclaimed create. */
const AFTERMATH_MS = 90 * 60_000;

/** One story, played once: through `product`, or without one directly. */
export class Play {
  readonly time = new Time();
  readonly timing = virtualTiming(this.time);
  readonly broker: Broker;
  readonly trouble: Trouble;
  readonly guard?: Guard;
  private readonly line: Line;
  private platform: 'waiting' | 'accepted' | 'answered' = 'waiting';
  private next?: string;
  private deletes = 0;
  private stopped = false;
  private overtook = false;
  private readonly heard = new Set<AnswerName>();
  private userLeftAt = Number.POSITIVE_INFINITY;
  private readonly latest = new Map<string, Exchange>();
  private readonly lines: string[] = [];
  private pending = 0;
  private failure?: { error: unknown };

  constructor(
    readonly story: Story,
    private readonly options: Options,
  ) {
    this.broker = new Broker(this.time, story.habits);
    this.line = new Line(this.time, this.broker);
    const listener = {
      onAnswer: options.onAnswer,
      onRunOut: (call: Call) => this.spawn(this.runOutAt(call)),
      runsJob: () => this.broker.busy,
    };
    this.trouble =
      'faults' in story.trouble
        ? new Faults(this.time, story.trouble.faults, options.everyAnswer)
        : new Script(this.time, story.trouble.answers, story.profile, listener, options.everyAnswer);
    this.guard = options.product && new Guard(this, options.product, this.traced('guard', this.toBroker));
  }

  async run(): Promise<Result> {
    const { story, time, broker, line, guard } = this;
    const server = this.traced('platform', guard?.server ?? this.toBroker);
    const client = new VirtualClient(this.overheard(server), story.habits.regional ? { region: REGION } : {});
    const model = new ModelPlatform(new Connection(story.profile, client, this.timing), PATIENCE_MS);
    const user = new User(this, model, broker);

    let endBy = Number.POSITIVE_INFINITY;
    const tell = async (): Promise<void> => {
      await model.connection.register();
      await PLOTS[story.plot].play(user);
      this.userLeftAt = time.now;
      endBy = time.now + (user.leftWaiting ? 0 : AFTERMATH_MS);
      await Promise.all(model.background);
    };
    this.spawn(tell());
    const quiet = (): boolean => this.pending === 0 && line.open === 0 && !broker.busy;
    await time.runUntil(() => this.failure !== undefined || this.stopped || quiet() || time.now >= endBy);
    guard?.stop();
    if (this.failure) throw this.failure.error;
    return {
      steps: user.steps,
      harms: harmsOf(user),
      unfinished: user.leftWaiting,
      next: this.next,
      listed: (await guard?.listsAny([...broker.resources.keys()])) ?? false,
      overtook: this.overtook,
      heard: this.heard,
      trace: [...this.lines],
    };
  }

  /** How long ago the user left. */
  get aloneMs(): number {
    return Math.max(0, this.time.now - this.userLeftAt);
  }

  /** The play lasts until this has ended. */
  spawn<T>(work: Promise<T>): Promise<T> {
    this.pending++;
    work.then(
      () => this.pending--,
      (error) => this.crash(error),
    );
    return work;
  }

  /** The user has been told how the step that met the trouble ended. `known` is what the user and the platform hold. */
  async afterStep(key: string, known: unknown): Promise<void> {
    const { stopsAt } = this.options;
    if (stopsAt) this.stopped ||= stopsAt(await this.situation(key, [known, this.trouble.leftMs() > 0]), 'end of step');
  }

  /** Whether the latest such call got past the broker's refusal, or met another fault, so that the reason is old news. */
  reasonIsStale(method: string, key: string): boolean {
    const exchange = this.latest.get(`${method} ${key}`);
    if (exchange?.kind !== 'answered') return exchange !== undefined;
    return !exchange.body?.includes(REASON) && this.broker.resources.get(key)?.job?.state !== 'failed';
  }

  crash(error: unknown): void {
    this.failure ??= { error };
  }

  trace(actor: string, text: () => string): void {
    if (!this.options.trace) return;
    const seconds = ((this.time.now - EPOCH) / 1000).toFixed(3);
    this.lines.push(`${seconds.padStart(9)}  ${actor.padEnd(9)} ${shortened(text())}`);
  }

  private readonly toBroker: Server = async ({ method, path, query, body }) => {
    const key = resourceIn(path).replace('/last_operation', '');
    const call: Call = {
      method,
      key,
      poll: path.endsWith('/last_operation'),
      acceptsIncomplete: query.get('accepts_incomplete') === 'true',
      region: query.get('region') ?? undefined,
      body: body ? JSON.parse(body) : {},
      sentAt: this.time.now,
    };
    const inUnheardJob = this.latest.get(`${method} ${key}`)?.kind === 'lost' && this.broker.busy;
    this.overtook ||= method !== 'GET' && (this.line.open > 0 || inUnheardJob);
    const { name, takesMs } = this.trouble.answerTo(call);
    this.heard.add(name);
    const exchange = await ANSWERS[name](this.line, call, takesMs);
    if (method !== 'GET') this.latest.set(`${method} ${key}`, exchange);
    return exchange;
  };

  private async runOutAt({ key, acceptsIncomplete }: Call): Promise<void> {
    const mitigating = this.story.profile.mitigatesDeletes === true && this.deletes > 1;
    this.next = await this.situation(key, [this.platform, acceptsIncomplete, mitigating]);
    this.stopped ||= this.options.stopsAt?.(this.next, 'next call') ?? false;
  }

  private async situation(key: string, platform: unknown): Promise<string> {
    const { broker, line, time, guard } = this;
    const [instanceId = '', bindingId] = key.split('/');
    const instance = bindingId && (await guard?.recordOf(instanceId))?.status.is;
    return situationOf({
      now: time.now,
      broker,
      platform,
      openCalls: line.open,
      instance,
      record: await guard?.recordOf(key),
    });
  }

  private overheard(server: Server): Server {
    return async (sent) => {
      if (sent.method === 'GET') return server(sent);
      this.platform = 'waiting';
      if (sent.method === 'DELETE') this.deletes++;
      const exchange = await server(sent);
      this.platform = exchange.kind === 'answered' && exchange.status === 202 ? 'accepted' : 'answered';
      return exchange;
    };
  }

  private traced(actor: string, server: Server): Server {
    if (!this.options.trace) return server;
    return async (sent: Sent) => {
      const sentAt = this.time.now;
      const exchange = await server(sent);
      const took = this.time.now - sentAt < 1000 ? '' : ` after ${((this.time.now - sentAt) / 1000).toFixed(1)} s`;
      this.trace(actor, () => `${sent.method} ${resourceIn(sent.path) || 'catalog'}${took}: ${summary(exchange)}`);
      return exchange;
    };
  }
}

function resourceIn(path: string): string {
  return path.replace(/^\/v2\/(catalog|service_instances\/)|\/service_bindings/g, '');
}

function summary(exchange: Exchange): string {
  if (exchange.kind !== 'answered') return describeProblem(exchange.problem);
  return `${exchange.status} ${exchange.body?.startsWith('{"services"') ? '' : exchange.body}`;
}

function shortened(text: string): string {
  return text.length > 220 ? `${text.slice(0, 130)} … ${text.slice(-85)}` : text;
}
