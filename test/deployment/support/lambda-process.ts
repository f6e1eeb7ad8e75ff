import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { REGION } from '../../../local/aws-account.ts';
import type { FunctionProperties } from './template.ts';

interface Reply {
  id: number;
  result?: unknown;
  error?: { name: string; message: string };
}

/** A synthesized function in a process of its own, with nothing but its code folder and the template's environment. */
export class LambdaProcess {
  /** What would reach its log group. */
  readonly lines: string[] = [];
  readonly #child: ChildProcess;
  readonly #timeoutMs: number;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #lastId = 0;

  /** The access key tells `awsEndpoint` whose role applies. */
  constructor(properties: FunctionProperties, codeFolder: string, awsEndpoint: string, accessKeyId: string) {
    this.#timeoutMs = properties.Timeout * 1000;
    this.#child = fork(new URL('lambda-runtime.mjs', import.meta.url), {
      cwd: codeFolder,
      // It ends before optimizing its code would pay.
      execArgv: ['--no-opt'],
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      env: {
        ...properties.Environment.Variables,
        _HANDLER: properties.Handler,
        LAMBDA_TASK_ROOT: codeFolder,
        HOME: codeFolder,
        AWS_REGION: REGION,
        AWS_ENDPOINT_URL: awsEndpoint,
        AWS_ACCESS_KEY_ID: accessKeyId,
        AWS_SECRET_ACCESS_KEY: 'dummy',
        AWS_EC2_METADATA_DISABLED: 'true',
      },
    });
    for (const input of [this.#child.stdout, this.#child.stderr] as Readable[]) {
      createInterface({ input }).on('line', (line) => this.lines.push(line));
    }
    this.#child.on('message', (reply: Reply) => this.#waiting.get(reply.id)?.(reply));
    this.#child.on('close', () => {
      const error = { name: 'Runtime.ExitError', message: this.lines.slice(-20).join('\n') };
      for (const [id, answer] of this.#waiting) answer({ id, error });
    });
  }

  async invoke(event: unknown): Promise<unknown> {
    const id = ++this.#lastId;
    const { result, error } = await new Promise<Reply>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#child.send({ id, event, timeoutMs: this.#timeoutMs }, (error) => error && resolve({ id, error }));
    });
    this.#waiting.delete(id);
    if (error) throw Object.assign(new Error(error.message), { name: error.name });
    return result;
  }

  async stop(): Promise<void> {
    if (this.#child.kill()) await once(this.#child, 'close');
  }
}
