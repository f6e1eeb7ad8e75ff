import { vi } from 'vitest';
import { report } from '../../../cli/errors.ts';
import { createProgram } from '../../../cli/program.ts';
import type { Ended } from '../../harness/command.ts';

/** Like `run`, but in this process, which saves half a second of loading the SDK. Only one may run at a time. */
export async function runHere(args: string[], env: Record<string, string | undefined> = {}): Promise<Ended> {
  const ended = { code: 0, stdout: '', stderr: '' };
  const into = (stream: 'stdout' | 'stderr', ending: string) => (text) => {
    ended[stream] += text + ending;
    return true;
  };
  const spies = [
    vi.spyOn(process.stdout, 'write').mockImplementation(into('stdout', '')),
    vi.spyOn(process.stderr, 'write').mockImplementation(into('stderr', '')),
    vi.spyOn(console, 'error').mockImplementation(into('stderr', '\n')),
  ];
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    ended.code = Number(process.exitCode ?? 0);
  } catch (error) {
    ended.code = report(error);
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
  }
  return ended;
}
