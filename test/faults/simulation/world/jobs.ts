import type { Call } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';

export interface Job {
  token: string;
  /** Absent if no call began it. */
  method?: Call['method'];
  state: 'in progress' | 'succeeded' | 'failed';
}

/** A broker's asynchronous work. */
export class Jobs {
  private readonly latest = new Map<string, Job>();
  private readonly all = new Map<string, Job>();

  constructor(private readonly sim: Simulation) {}

  get busy(): boolean {
    return [...this.all.values()].some(({ state }) => state === 'in progress');
  }

  /** The job that a poll speaks of. */
  polled({ key, operation }: Call): Job | undefined {
    return operation === undefined ? this.latest.get(key) : this.all.get(operation);
  }

  /** The broker's own jobs hold up no call. */
  running(key: string): Job | undefined {
    const job = this.latest.get(key);
    return job?.method && job.state === 'in progress' ? job : undefined;
  }

  forget(key: string): void {
    this.latest.delete(key);
  }

  /** It may outlast every deadline of the guard's. */
  start({ key, method }: Call, finish: (succeeded: boolean) => void): Job {
    const { random, time, settings, script } = this.sim;
    const job = this.add(key, method, 'in progress');
    const longestMs = random.chance(0.15) ? 2 * settings.policy.pollForMs + settings.policy.cleanForMs : 30_000;
    time.after(script.jobsMs?.shift() ?? random.span(300, longestMs), () => {
      if (job.state !== 'in progress') return;
      job.state = random.chance(settings.traits.jobFailureRate) ? 'failed' : 'succeeded';
      this.sim.trace(key, 'broker', () => `${method} ${key}: its job has ${job.state}`);
      finish(job.state === 'succeeded');
    });
    return job;
  }

  startOwn(key: string, forMs: number): void {
    const { time, ledger } = this.sim;
    const job = this.add(key, undefined, 'in progress');
    ledger.of(key).hadOwnJob = true;
    this.sim.trace(key, 'broker', () => `starts a backup of ${key}`);
    time.after(forMs, () => {
      job.state = 'succeeded';
    });
  }

  failedLongAgo(key: string): Job {
    return this.add(key, undefined, 'failed');
  }

  private add(key: string, method: Job['method'], state: Job['state']): Job {
    const large = this.sim.random.chance(0.03) ? 'x'.repeat(9000) : '';
    const job: Job = { token: `job ${this.all.size}&${large}`, method, state };
    this.all.set(job.token, job);
    this.latest.set(key, job);
    return job;
  }
}
