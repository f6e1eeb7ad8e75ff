import { CommanderError } from 'commander';
import { ConfigError } from '../config-file/config-error.ts';
import { printable } from './terminal.ts';

export const EXIT = { failure: 1, usage: 2, notFound: 3, refused: 4, differences: 5, brokenPipe: 141 };

/** An error with an exit code of its own. Each line of its message is a line on the terminal. */
export class CommandError extends Error {
  override readonly name = 'CommandError';

  constructor(
    readonly kind: keyof typeof EXIT,
    message: string,
  ) {
    super(message);
  }
}

/** Prints an error without its stack, and gives the exit code. */
export function report(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  const message = error instanceof Error ? error.message || error.name : String(error);
  for (const line of message.split('\n')) console.error(`error: ${printable(line)}`);
  if (error instanceof CommandError) return EXIT[error.kind];
  return error instanceof ConfigError ? EXIT.usage : EXIT.failure;
}
