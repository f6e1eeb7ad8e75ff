import { createTelemetry } from '../../functions/telemetry/powertools.ts';
import type { LogEvent, LogFields, Metrics } from '../../functions/telemetry/telemetry.ts';
import { DemoBroker, type DemoBrokerOptions } from '../../local/demo-broker/demo-broker.ts';
import { PlatformClient } from '../../local/platform-client.ts';
import { type Runtime, type RuntimeOptions, startRuntime } from '../../local/runtime.ts';
import { answerBeforeCalling } from './answer-first.ts';
import { Backstage } from './backstage.ts';
import { configOf, loginOf, type Written, type WrittenConfig } from './config.ts';
import { allowPlainCalls } from './plain-calls.ts';

export type GuardOptions = Partial<Omit<RuntimeOptions, 'config' | 'telemetry'>>;

export interface SceneOptions {
  policy?: Written;
  /** The broker's section of the config. */
  broker?: Written;
  /** The platform's section of the config. */
  platform?: Written;
  demo?: DemoBrokerOptions;
  /** The headers that say what the platform is. `{}` makes one of which the guard knows nothing. */
  marks?: Record<string, string>;
}

/** A broker and a platform that one test has to itself. */
export interface Scene {
  /** Of both the broker and the platform, in the config. */
  name: string;
  broker: DemoBroker;
  platform: PlatformClient;
  guard: Guard;
}

/** The real local runtime in this process, with a demo broker for each broker in its config. */
export class Guard {
  /** Every log and metric line, as written. */
  readonly lines: string[] = [];
  readonly brokers: Record<string, DemoBroker>;
  runtime!: Runtime;
  backstage!: Backstage;

  readonly #written: WrittenConfig;
  readonly #options: GuardOptions;
  #scenes = 0;
  #undo: (() => void)[] = [];

  static async start(written: WrittenConfig = {}, options: GuardOptions = {}): Promise<Guard> {
    const guard = new Guard(written, options);
    try {
      for (const [name, { demo }] of Object.entries(written.brokers ?? { demo: { demo: {} } })) {
        guard.brokers[name] = await DemoBroker.start(demo);
      }
      await guard.#run(configOf(written, guard.brokers), options.port ?? 0);
    } catch (error) {
      await guard.#closeBrokers();
      throw error;
    }
    return guard;
  }

  private constructor(written: WrittenConfig, options: GuardOptions) {
    this.brokers = {};
    this.#written = written;
    this.#options = options;
  }

  get url(): string {
    return this.runtime.url;
  }

  get services(): Runtime['services'] {
    return this.runtime.services;
  }

  /** The first broker. */
  get broker(): DemoBroker {
    return Object.values(this.brokers)[0] as DemoBroker;
  }

  /** The first platform, calling the first broker. */
  get platform(): PlatformClient {
    return this.client(Object.keys(this.#written.platforms ?? { cf: {} })[0] as string);
  }

  /** A broker of `''` leaves its name out of the path, for `defaultBroker`. With no `kind` it passes for Cloud Foundry. */
  client(platform: string, broker = Object.keys(this.brokers)[0], marks?: Record<string, string>): PlatformClient {
    const { kind = 'cloud-foundry' } = this.services.config.platforms.find(({ name }) => name === platform) ?? {};
    const own = marks ?? (kind === 'cloud-foundry' ? undefined : {});
    return new PlatformClient(`${this.url}/${broker}`, loginOf(platform), own);
  }

  /** Adds a broker and a platform to the running guard. */
  async scene({ policy, demo, marks, ...sections }: SceneOptions = {}): Promise<Scene> {
    const name = `scene-${++this.#scenes}`;
    const broker = await DemoBroker.start(demo);
    this.brokers[name] = broker;
    const written = {
      platforms: { [name]: sections.platform ?? {} },
      brokers: { [name]: { policy, ...sections.broker } },
      policy: this.#written.policy,
    };
    const added = configOf(written, { [name]: broker });
    this.services.config.brokers.push(...added.brokers);
    this.services.config.platforms.push(...added.platforms);
    return { name, broker, platform: this.client(name, name, marks), guard: this };
  }

  /** The log lines of one event, or all, that have every field of `having`. */
  logs(event?: LogEvent, having: LogFields = {}): (LogFields & { event: LogEvent })[] {
    return this.lines
      .map((line) => JSON.parse(line))
      .filter((line) => line.event && line.event === (event ?? line.event))
      .filter((line) => Object.entries(having).every(([field, value]) => line[field] === value));
  }

  /** The sum of a metric so far, for one broker or all. */
  metric(name: keyof Metrics, broker?: string): number {
    return this.lines
      .map((line) => JSON.parse(line))
      .filter((line) => line._aws && (!broker || line.Broker === broker))
      .reduce((sum, line) => sum + (line[name] ?? 0), 0);
  }

  /** Drops every execution and cache, and starts again at the same address. Records survive only with a `dataDir`. */
  async restart(): Promise<void> {
    const { config } = this.services;
    await this.#stop();
    await this.#run(config, Number(new URL(this.url).port));
  }

  async close(): Promise<void> {
    await this.#stop();
    await this.#closeBrokers();
  }

  async #run(config: RuntimeOptions['config'], port: number): Promise<void> {
    this.runtime = await startRuntime({
      // Tests look at whole histories.
      retention: { historyBytes: Infinity, finished: Infinity },
      ...this.#options,
      config,
      port,
      telemetry: createTelemetry('test', (line) => this.lines.push(line)),
    });
    this.backstage = new Backstage(this.runtime);
    this.#undo = [allowPlainCalls(this.runtime.aws.dynamodb.endpoint), answerBeforeCalling(this.runtime)];
  }

  async #stop(): Promise<void> {
    for (const undo of this.#undo.splice(0)) undo();
    this.backstage.close();
    await this.runtime.close(0);
  }

  async #closeBrokers(): Promise<void> {
    await Promise.all(Object.values(this.brokers).map((broker) => broker.close()));
  }
}
