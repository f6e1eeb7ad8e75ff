import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { StateMachine } from 'aws-local-stepfunctions';
import { type Failure, History } from './history.ts';
import type { Machine } from './machine.ts';

type Run = ReturnType<StateMachine['run']>;
type Json = Parameters<StateMachine['run']>[0];

export type Worker = (event: unknown) => Promise<unknown>;

const LAST_EVENT = {
  SUCCEEDED: 'ExecutionSucceeded',
  FAILED: 'ExecutionFailed',
  ABORTED: 'ExecutionAborted',
  TIMED_OUT: 'ExecutionTimedOut',
} as const;

const MAX_EVENTS = 25_000;
/** The interpreter's context is fixed for a whole run, so each wait puts its own token in the place of this. */
const TOKEN_STAND_IN = randomUUID();

/** Thrown into the interpreter to stop an execution. No Retry or Catch of the state machine applies to it. */
const ENDED = Object.assign(new Error('The execution has ended.'), { isRetryable: false, isCatchable: false });

export interface ExecutionOptions {
  machine: Machine;
  name: string;
  /** JSON. */
  input: string;
  worker: Worker;
  historyBytes: number;
  onEnd(execution: Execution): void;
}

export function executionArn(machine: Machine, name: string): string {
  return `${machine.arn.replace(':stateMachine:', ':execution:')}:${name}`;
}

/** A task token is its execution's ARN, this, and a random part. */
export const TOKEN_SEPARATOR = '#';

let started = 0;

/** One run of the interpreter, with the status and history that AWS would show for it. */
export class Execution {
  /** Counts up in the order of starting. */
  readonly id = ++started;
  readonly machine: Machine;
  readonly name: string;
  readonly arn: string;
  readonly input: string;
  readonly history: History;
  readonly startedAt = Date.now();
  status: 'RUNNING' | keyof typeof LAST_EVENT = 'RUNNING';
  stoppedAt?: number;
  output?: string;
  failure?: Failure;

  readonly #worker: Worker;
  readonly #onEnd: (execution: Execution) => void;
  #abort?: () => void;
  /** Set while a task is awaited. */
  #abandonTask?: (reason: Error) => void;
  /** Set while that task waits on a task token. */
  #waiting?: { token: string; resolve(output: Json): void };

  constructor({ machine, name, input, worker, historyBytes, onEnd }: ExecutionOptions) {
    this.machine = machine;
    this.name = name;
    this.arn = executionArn(machine, name);
    this.input = input;
    this.history = new History(historyBytes);
    this.#worker = worker;
    this.#onEnd = onEnd;
    this.history.add('ExecutionStarted', { payload: input });

    const handlerOf = (state: string) => (event: Json) =>
      machine.tokenStates.includes(state) ? this.#invokeAndWait(event) : this.#runTask(event);
    const run = machine.interpreter.run(JSON.parse(input), {
      context: {
        Execution: { Id: this.arn, Name: name },
        StateMachine: { Id: machine.arn, Name: machine.name },
        Task: { Token: TOKEN_STAND_IN },
      },
      overrides: {
        taskResourceLocalHandlers: Object.fromEntries(machine.taskStates.map((state) => [state, handlerOf(state)])),
      },
    });
    this.#abort = run.abort;
    // A failure is also among the events that `#follow` reads, so the rejection can be ignored.
    run.result.catch(() => {});
    void this.#follow(run.eventLogs);
  }

  /** As on AWS, a task that has begun runs on, and its result is dropped. */
  stop(failure: Failure = {}): void {
    this.#end('ABORTED', { failure });
  }

  /** Gives false unless the execution waits on this token. */
  succeed(token: string, output: string): boolean {
    const waiting = this.#waiting;
    if (waiting?.token !== token) return false;
    this.#waiting = this.#abandonTask = undefined;
    this.history.add('TaskSucceeded', { payload: output });
    waiting.resolve(JSON.parse(output));
    return true;
  }

  async #follow(events: Run['eventLogs']): Promise<void> {
    for await (const event of events) {
      if (this.status !== 'RUNNING') return;
      if (event.type === 'StateEntered') {
        const { type, name, input } = event.state;
        this.history.add(`${type}StateEntered`, { name, payload: JSON.stringify(input) });
      } else if (event.type === 'StateExited') {
        const { type, name, output } = event.state;
        this.history.add(`${type}StateExited`, { name, payload: JSON.stringify(output) });
      } else if (event.type === 'StateFailed' && event.Error === 'States.Timeout') {
        this.history.add(this.#waiting ? 'TaskTimedOut' : 'LambdaFunctionTimedOut', {
          failure: { error: event.Error },
        });
        this.#waiting = this.#abandonTask = undefined;
      } else if (event.type === 'ExecutionSucceeded') {
        this.#end('SUCCEEDED', { payload: JSON.stringify(event.output) });
      } else if (event.type === 'ExecutionFailed') {
        this.#end('FAILED', { failure: { error: event.Error, cause: String(event.Cause) } });
      } else if (event.type === 'ExecutionTimeout') {
        this.#end('TIMED_OUT', { failure: { error: 'States.Timeout' } });
      }
      if (this.history.count >= MAX_EVENTS - 1) {
        const cause = `The execution reached the maximum number of history events (${MAX_EVENTS}).`;
        this.#end('FAILED', { failure: { error: 'States.Runtime', cause } });
      }
    }
  }

  async #runTask(event: Json): Promise<Json> {
    // Lets the interpreter's earlier events reach the history first.
    await setImmediate();
    if (this.status !== 'RUNNING') throw ENDED;
    const payload = JSON.stringify(event);
    this.history.add('LambdaFunctionScheduled', { payload });
    this.history.add('LambdaFunctionStarted');

    return new Promise((resolve, reject) => {
      this.#abandonTask = reject;
      void invoke(this.#worker, payload).then(({ output, failure }) => {
        if (this.#abandonTask !== reject) return;
        this.#abandonTask = undefined;
        this.history.add(failure ? 'LambdaFunctionFailed' : 'LambdaFunctionSucceeded', { payload: output, failure });
        if (failure) reject(Object.assign(new Error(failure.cause), { name: failure.error }));
        else resolve(JSON.parse(output));
      });
    });
  }

  /** `lambda:invoke.waitForTaskToken`: what the worker returns is dropped, and only its failure ends the task. */
  async #invokeAndWait(parameters: Json): Promise<Json> {
    await setImmediate();
    if (this.status !== 'RUNNING') throw ENDED;
    const token = `${this.arn}${TOKEN_SEPARATOR}${randomUUID()}`;
    const payload = JSON.stringify((parameters as { Payload: Json }).Payload).replaceAll(TOKEN_STAND_IN, token);
    this.history.add('TaskScheduled');
    this.history.add('TaskStarted');

    return new Promise((resolve, reject) => {
      this.#abandonTask = reject;
      this.#waiting = { token, resolve };
      void invoke(this.#worker, payload).then(({ failure }) => {
        if (this.#waiting?.token !== token) return;
        this.history.add(failure ? 'TaskFailed' : 'TaskSubmitted', { failure });
        if (!failure) return;
        this.#waiting = this.#abandonTask = undefined;
        reject(Object.assign(new Error(failure.cause), { name: failure.error }));
      });
    });
  }

  #end(status: keyof typeof LAST_EVENT, last: { payload?: string; failure?: Failure }): void {
    if (this.status !== 'RUNNING') return;
    this.status = status;
    this.stoppedAt = Date.now();
    this.output = last.payload;
    this.failure = last.failure;
    this.history.add(LAST_EVENT[status], last);
    this.#abort?.();
    this.#abandonTask?.(ENDED);
    this.#abort = this.#abandonTask = this.#waiting = undefined;
    this.#onEnd(this);
  }
}

type Invocation = { output: string; failure?: undefined } | { output?: undefined; failure: Failure };

/** Calls the worker as Lambda would: JSON in, and JSON or a described error out. */
async function invoke(worker: Worker, payload: string): Promise<Invocation> {
  try {
    return { output: JSON.stringify((await worker(JSON.parse(payload))) ?? null) };
  } catch (thrown) {
    const { name, message } = thrown instanceof Error ? thrown : new Error(String(thrown));
    return { failure: { error: name, cause: JSON.stringify({ errorType: name, errorMessage: message }) } };
  }
}
