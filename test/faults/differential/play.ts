import type { Exchange } from '../../../functions/osb/exchange.ts';
import { describeProblem } from '../../../functions/osb/problem.ts';
import { Connection } from '../../behaviour/platforms/connection.ts';
import { ModelPlatform } from '../../behaviour/platforms/model-platform.ts';
import type { Product } from '../simulation/simulation.ts';
import { EPOCH, Time } from '../simulation/world/time.ts';
import { type Harm, harmsOf } from './harms.ts';
import { PLOTS } from './plots.ts';
import type { Story } from './story.ts';
import { type Step, User } from './user.ts';
import { Broker, REASON, REGION } from './world/broker.ts';
import { type Sent, type Server, VirtualClient, virtualTiming } from './world/client.ts';
import { Faults } from './world/faults.ts';
import { Guard } from './world/guard.ts';

export interface Result {
  steps: Step[];
  /** Absent if the platform was still at work when the user left. */
  harms?: Harm[];
  trace: string[];
}

/** Several times as long as any story's faults, and shorter than the default `retryFor`. */
export const PATIENCE_MS = 45 * 60_000;
/** How long work may go on after the user has left. It covers the clean-up of an unclaimed create. */
const AFTERMATH_MS = 3 * 3_600_000;

/** One story, played once: through `product`, or without one directly. */
export class Play {
  readonly time = new Time();
  readonly timing = virtualTiming(this.time);
  readonly broker: Broker;
  readonly faults: Faults;
  private readonly latest = new Map<string, Exchange>();
  private readonly lines: string[] = [];
  private pending = 0;
  private failure?: { error: unknown };

  constructor(
    readonly story: Story,
    private readonly options: { product?: Product; trace?: boolean },
  ) {
    this.broker = new Broker(this.time, story.habits);
    this.faults = new Faults(this.time, this.broker, story.faults);
  }

  async run(): Promise<Result> {
    const { story, time, broker, faults } = this;
    const { product } = this.options;
    const guard = product && new Guard(this, product, this.traced('guard', this.toBroker));
    const server = this.traced('platform', guard?.server ?? this.toBroker);
    const client = new VirtualClient(server, story.habits.regional ? { region: REGION } : {});
    const model = new ModelPlatform(new Connection(story.profile, client, this.timing), PATIENCE_MS);
    const user = new User(this, model, broker);

    let endBy = Number.POSITIVE_INFINITY;
    const tell = async (): Promise<void> => {
      await model.connection.register();
      await PLOTS[story.plot].play(user);
      endBy = time.now + (user.leftWaiting ? 0 : AFTERMATH_MS);
      await Promise.all(model.background);
    };
    this.spawn(tell());
    const quiet = (): boolean => this.pending === 0 && faults.open === 0 && !broker.busy;
    await time.runUntil(() => this.failure !== undefined || quiet() || time.now >= endBy);
    guard?.stop();
    if (this.failure) throw this.failure.error;
    return { steps: user.steps, harms: user.leftWaiting ? undefined : harmsOf(user), trace: [...this.lines] };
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
    const exchange = await this.faults.call({
      method,
      key,
      poll: path.endsWith('/last_operation'),
      acceptsIncomplete: query.get('accepts_incomplete') === 'true',
      region: query.get('region') ?? undefined,
      body: body ? JSON.parse(body) : {},
      sentAt: this.time.now,
    });
    if (method !== 'GET') this.latest.set(`${method} ${key}`, exchange);
    return exchange;
  };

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
