import { InvalidArgumentError } from 'commander';
import { idFault } from '../functions/osb/ids.ts';

export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  osb-guard ${command}`).join('\n')}`;
}

/** An unset shell variable must not come to mean the current folder, or every broker. */
export function parseFilled(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

export function parseId(text: string): string {
  const fault = idFault(text);
  if (fault) throw new InvalidArgumentError(`An id ${fault}.`);
  return text;
}

export const DEFAULT_CONFIG = 'osb-guard.yaml';
export const DEFAULT_DATA = '.osb-guard';
