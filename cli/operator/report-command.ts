import type { Command } from 'commander';
import { parseFilled } from '../arguments.ts';
import { parseSince } from './since.ts';

/** `command` declares one with the options that every operator's command has. */
export function addReportCommand(command: (name: string, description: string, ...examples: string[]) => Command): void {
  command(
    'report',
    'say for each observed broker what the guard would have stopped and deleted',
    '--since 7d',
    '--broker postgres --since 2026-01-31 --json',
  )
    .option('--broker <name>', 'only this broker', parseFilled)
    .option('--since <when>', 'a duration such as 7d, or a date such as 2026-01-31 or 2026-01-31T09:00Z', parseSince)
    .action(async (options) => (await import('./report.ts')).report(options));
}
