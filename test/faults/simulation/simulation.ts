import type { Config } from '../../../functions/config/config.ts';
import type { Services } from '../../../functions/shared/services.ts';
import type { Item } from '../../../functions/store/item-table.ts';
import { RECOVERY_MS } from './checker/an-end.ts';
import { Checker, type Violation } from './checker/checker.ts';
import { unheardEnd } from './checker/unheard.ts';
import { instanceOf, Ledger } from './ledger.ts';
import * as shipped from './product.ts';
import { configOf, pickSettings, type Settings } from './settings.ts';
import { playStories } from './stories.ts';
import { Broker } from './world/broker.ts';
import { Executions, MACHINES, type Machines } from './world/executions.ts';
import { type Mishap, Network } from './world/network.ts';
import { Platform } from './world/platform.ts';
import { type Fault, Process, type Role } from './world/process.ts';
import { Random } from './world/random.ts';
import { MemoryTable } from './world/table.ts';
import { EPOCH, Time } from './world/time.ts';

export type Product = typeof shipped;
export type Coverage = Map<string, number>;

export interface Options {
  product?: Product;
  machines?: Machines;
  /** Laid over what the seed picks. */
  settings?: Partial<Settings>;
  trace?: boolean;
  /** Counts are added to this. */
  coverage?: Coverage;
}

/** What a scripted scenario decides in place of chance. Each list is used up from its front. */
export interface Script {
  mishaps?: Partial<Record<string, (Mishap | undefined)[]>>;
  /** Such as `death: worker after PUT`. */
  faults?: string[];
  jobsMs?: number[];
  stallMs?: number;
}

export interface Report {
  operations: number;
  violations: Violation[];
  trace: { instance: string; line: string }[];
}

const SWEEP_EVERY_MS = 60_000;
/** Longer than any chain of deadlines that a seed can pick. */
const SETTLE_WITHIN_MS = 3 * 3_600_000;

const noProcesses = (): Record<Role, Process[]> => ({ api: [], worker: [], sweeper: [], operator: [] });

/** One run: the shipped api, worker, sweeper and state machines in a world that a seed decides. */
export class Simulation {
  readonly time = new Time();
  readonly ledger = new Ledger();
  readonly script: Script = {};
  readonly random: Random;
  readonly settings: Settings;
  config: Config;
  readonly product: Product;
  readonly machines: Machines;
  readonly checker: Checker;
  table: MemoryTable;
  readonly executions: Executions;
  readonly broker: Broker;
  readonly network: Network;
  readonly platforms: Platform[];
  /** Reads the table as an operator does, without faults. */
  observer: Services;
  /** No more faults: the stories are over. */
  calm = false;

  private readonly lines: Report['trace'] = [];
  private idle = noProcesses();
  private readonly busy = new Set<Process>();
  private readonly apps = new Map<Process, ReturnType<Product['createApp']>>();
  private readonly out = new Set<string>();
  private processes = 0;
  private ids = 0;
  private pending = 0;
  private crash?: { error: unknown };

  constructor(
    seed: number,
    private readonly options: Options = {},
  ) {
    this.random = new Random(seed);
    this.settings = { ...pickSettings(seed, this.random), ...options.settings };
    this.config = configOf(this.settings);
    this.product = options.product ?? shipped;
    this.machines = options.machines ?? MACHINES;
    this.checker = new Checker(this);
    this.table = this.newTable('first', []);
    this.executions = new Executions(this);
    this.broker = new Broker(this);
    this.network = new Network(this);
    this.platforms = this.settings.platforms.map((profile) => new Platform(this, profile));
    this.observer = this.newObserver();
  }

  /** The name in the platforms' URLs. */
  get brokerName(): string {
    return this.config.brokers[0].name;
  }

  get storedName(): string {
    return this.config.brokers[0].storedAs ?? this.brokerName;
  }

  /** Plays the stories, stops the faults, lets all work end and has the checker look at what is left. */
  async run(play: (sim: Simulation) => Promise<void> = playStories): Promise<Report> {
    const { time, checker } = this;
    let calmSince = Number.POSITIVE_INFINITY;
    this.sweepFrom(this.random.between(0, SWEEP_EVERY_MS));
    this.spawn(
      play(this).then(() => {
        this.calm = true;
        calmSince = time.now;
      }),
    );
    const stopped = (): boolean => this.crash !== undefined || checker.violations.length > 0;
    const runUntilQuiet = (from: number): Promise<void> =>
      time.runUntil(() => stopped() || (time.now >= from && this.isQuiet()) || time.now > calmSince + SETTLE_WITHIN_MS);
    await runUntilQuiet(0);
    // An end that nobody has heard of may take `retryFor` to come up for review.
    if ([...checker.records.keys()].some((key) => unheardEnd(checker, key)))
      await runUntilQuiet(time.now + this.settings.policy.retryForMs + RECOVERY_MS);
    this.executions.stopAll();
    if (this.crash) throw this.crash.error;
    if (!stopped()) {
      time.now += this.settings.indexLagMs;
      await checker.finish();
    }
    return { operations: checker.table.operations.size, violations: checker.violations, trace: this.lines };
  }

  /** Nothing is under way, apart from as many spawned tasks as given. */
  isQuiet(spawned = 0): boolean {
    return this.pending === spawned && this.checker.table.working.size === 0 && !this.broker.jobs.busy;
  }

  /** Later invocations get new processes. Those under way go on with the old config. */
  deploy(config: Config): void {
    this.config = config;
    this.idle = noProcesses();
    this.observer = this.newObserver();
  }

  /** Deploys on a new table that holds the backup. No process of the old deployment survives. */
  restoreTable(backup: Item[]): void {
    for (const process of this.busy) process.kill();
    this.table = this.newTable('restored', backup);
    this.checker.restored(backup);
    this.deploy(this.config);
  }

  /** The run lasts until this has ended. */
  spawn(work: Promise<unknown>): void {
    this.pending++;
    work.then(
      () => this.pending--,
      (error: unknown) => {
        this.crash ??= { error };
      },
    );
  }

  /** As on Lambda: one invocation at a time in each process, and a new process if none is free. */
  invoke<T>(role: Role, key: string, work: (process: Process) => Promise<T>): Promise<T> {
    const { skewMs } = this.settings;
    const { idle } = this;
    const process =
      idle[role].shift() ??
      new Process(this, role, `${role}-${++this.processes}`, this.random.between(-skewMs / 2, skewMs / 2));
    const invocation = process.invoke(instanceOf(key), () => work(process));
    this.busy.add(process);
    void process.ended.then(() => this.busy.delete(process));
    if (role !== 'sweeper') this.spawn(process.ended);
    return invocation.finally(() => process.troubled || idle[role].push(process));
  }

  appOf(process: Process): ReturnType<Product['createApp']> {
    const app = this.apps.get(process) ?? this.product.createApp(process.services);
    this.apps.set(process, app);
    return app;
  }

  strikes(fault: Fault, where: string): boolean {
    if (this.script.faults?.[0] === `${fault}: ${where}`) return this.script.faults.shift() !== undefined;
    // An execution has far fewer points at which a fault can strike than its workers have.
    const weight = where === 'execution' ? 2 : 1;
    return !this.calm && this.random.chance(weight * (this.settings.faults[fault] ?? 0));
  }

  async putOut(what: Settings['outages'][number], forMs: number): Promise<void> {
    this.trace('', 'world', () => `OUTAGE of ${what} for ${forMs} ms`);
    this.count('outage', what);
    this.out.add(what);
    await this.time.sleep(forMs);
    this.out.delete(what);
  }

  isOut(what: Settings['outages'][number]): boolean {
    return this.out.has(what);
  }

  /** In the form of the real ones. A trace shows the last four digits. */
  newId(): string {
    return (++this.ids).toString(16).padStart(16, '0');
  }

  count(group: string, name: string): void {
    const { coverage } = this.options;
    coverage?.set(`${group} ${name}`, (coverage.get(`${group} ${name}`) ?? 0) + 1);
  }

  trace(key: string, actor: string, text: () => string): void {
    if (!this.options.trace) return;
    const seconds = ((this.time.now - EPOCH) / 1000).toFixed(3);
    this.lines.push({
      instance: instanceOf(key),
      line: `${seconds.padStart(9)}  ${actor.padEnd(16)} ${text().replaceAll('0'.repeat(12), '')}`,
    });
  }

  private newTable(identity: string, backup: Item[]): MemoryTable {
    const { indexLagMs, pageItems } = this.settings;
    // A write that lands late may land in a table that is no longer in use.
    const onPut = (item: Item): void => void (table === this.table && this.checker.stored(item));
    const table = new MemoryTable({ now: () => this.time.now, indexLagMs, pageItems, identity, onPut }, backup);
    return table;
  }

  private newObserver(): Services {
    return this.product.assemble({ ...new Process(this, 'operator', 'observer', 0).services, table: this.table });
  }

  private sweepFrom(ms: number): void {
    this.time.after(ms, () => {
      this.invoke('sweeper', '', ({ services }) => this.product.sweep(services)).catch(() => {});
      this.sweepFrom(SWEEP_EVERY_MS);
    });
  }
}
