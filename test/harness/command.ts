import { type ChildProcess, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import type { DemoBroker } from '../../local/demo-broker/demo-broker.ts';
import { packageRoot } from '../../local/package-root.ts';
import { configText, type WrittenConfig } from './config.ts';
import { eventually } from './eventually.ts';

export interface CommandOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** A concurrent test must pass its context's. */
  onTestFinished?: typeof onTestFinished;
}

export interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** The built `osb-guard` as a process. It is killed when the test ends. */
export class Command {
  stdout = '';
  stderr = '';
  readonly child: ChildProcess;
  readonly ended: Promise<Ended>;

  constructor(args: string[], options: CommandOptions = {}) {
    if (!inject('built'))
      throw new Error('A test of the command belongs in test/commands/, or in a *.process.test.ts.');
    // It ends before optimizing its code would pay.
    this.child = spawn(process.execPath, ['--no-opt', join(packageRoot, 'dist/cli/main.js'), ...args], {
      cwd: options.cwd ?? packageRoot,
      // The command has to silence the SDK by itself.
      env: { ...process.env, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined, ...options.env },
    });
    for (const stream of ['stdout', 'stderr'] as const) {
      this.child[stream]?.setEncoding('utf8').on('data', (text: string) => {
        this[stream] += text;
      });
    }
    this.ended = new Promise((resolve) => {
      this.child.on('close', (code) => resolve({ code, stdout: this.stdout, stderr: this.stderr }));
    });
    (options.onTestFinished ?? onTestFinished)(async () => {
      await this.stop('SIGKILL');
    });
  }

  /** Waits until either stream matches. */
  async printed(pattern: RegExp): Promise<RegExpExecArray> {
    const match = (): RegExpExecArray | null => pattern.exec(this.stdout + this.stderr);
    await eventually(() => match() !== null || this.child.exitCode !== null, 40_000);
    const found = match();
    if (!found) throw new Error(`It ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
    return found;
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Ended> {
    this.child.kill(signal);
    return this.ended;
  }
}

/** Runs the command to its end. */
export function run(args: string[], options?: CommandOptions): Promise<Ended> {
  return new Command(args, options).ended;
}

/** Writes the `osb-guard.yaml` that a command finds when `folder` is its working directory. */
export function writeConfig(folder: string, brokers: Record<string, DemoBroker>, written: WrittenConfig = {}): void {
  writeFileSync(join(folder, 'osb-guard.yaml'), configText(written, brokers));
}

/** Starts `serve` on a free port, and waits until it takes requests. */
export async function serve(args: string[], options?: CommandOptions): Promise<Command & { url: string }> {
  const command = new Command(['serve', '--port', '0', ...args], options);
  const [, url = ''] = await command.printed(/serving on (http:[^,]+),/);
  return Object.assign(command, { url });
}
