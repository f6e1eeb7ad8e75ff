import { readFileSync } from 'node:fs';
import type { Execution, OperationKind } from '../../functions/lifecycle/index.ts';
import type { Executions, Run, TaskEvent } from '../../functions/shared/executions.ts';
import { buildMachine, type Machine } from '../../local/step-functions/machine.ts';
import { TaskTokens, withoutRealTimeouts } from '../../test/faults/simulation/world/task-tokens.ts';
import type { Time } from '../../test/faults/simulation/world/time.ts';
import { TRANSITIONS_PER_EXECUTION } from '../aws.ts';

/** From one state's end to the start of the next task's function. */
const HOP_MS = 50;
const STOPPED = Object.assign(new Error('Stopped.'), { isRetryable: false, isCatchable: false });

function load(kind: OperationKind): Machine & { states: string[] } {
  const asl = readFileSync(new URL(`../../state-machines/${kind}.asl.json`, import.meta.url), 'utf8');
  return { ...buildMachine(kind, withoutRealTimeouts(asl)), states: Object.keys(JSON.parse(asl).States) };
}

/** The shipped state machines in virtual time, with no faults. */
export class VirtualExecutions implements Executions {
  transitions = 0;
  private readonly machines = { create: load('create'), update: load('update'), delete: load('delete') };
  private readonly tokens: TaskTokens;
  /** Each with the way to stop it. */
  private readonly running = new Map<string, (error: Error) => void>();

  constructor(
    private readonly time: Time,
    private readonly worker: (event: TaskEvent) => Promise<Run>,
  ) {
    this.tokens = new TaskTokens(time);
  }

  get count(): number {
    return this.running.size;
  }

  async start(execution: Execution, run: Run): Promise<void> {
    this.running.set(execution.name, () => {});
    void this.follow(execution, run).finally(() => this.running.delete(execution.name));
  }

  async isRunning({ name }: Execution): Promise<boolean> {
    return this.running.has(name);
  }

  async wake(token: string): Promise<boolean> {
    return this.tokens.use(token);
  }

  /** The interpreter keeps a real timer for each task that it awaits. */
  stopAll(): void {
    for (const stop of this.running.values()) stop(STOPPED);
  }

  private async follow({ machine, name }: Execution, input: Run): Promise<void> {
    const { interpreter, states } = this.machines[machine];
    const each = <T>(value: T): Record<string, T> => Object.fromEntries(states.map((state) => [state, value]));
    let owedMs = 0;
    const task = async (event: TaskEvent | { Payload: TaskEvent }): Promise<string> => {
      // By the end of the hop, the events of a Wait state before it have been read.
      await this.time.sleep(HOP_MS);
      await this.time.sleep(owedMs);
      owedMs = 0;
      if (!('Payload' in event)) return JSON.stringify(await this.worker(event));
      await this.tokens.wait(event.Payload.run.waitSeconds ?? 0, (token) => this.worker({ ...event.Payload, token }));
      return '{}';
    };
    const handler = (event: unknown): Promise<string> =>
      new Promise((resolve, reject) => {
        this.running.set(name, reject);
        task(event as TaskEvent).then((output) => resolve(JSON.parse(output)), reject);
      });
    const run = interpreter.run(JSON.parse(JSON.stringify(input)), {
      context: { Task: { Token: 'replaced for each wait' } },
      overrides: { taskResourceLocalHandlers: each(handler), waitTimeOverrides: each(0) },
    });
    // An operation that fails ends in a Fail state.
    run.result.catch(() => {});
    this.transitions += TRANSITIONS_PER_EXECUTION;
    for await (const event of run.eventLogs) {
      if (event.type !== 'StateEntered') continue;
      this.transitions++;
      if (event.state.type === 'Wait') owedMs += 1000 * (event.state.input as { waitSeconds: number }).waitSeconds;
    }
  }
}
