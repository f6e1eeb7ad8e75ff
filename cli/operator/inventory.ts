import type { Config, Platform } from '../../functions/config/config.ts';
import { type Inventory, InventoryError } from '../../operator/inventory/inventory.ts';
import { readInventory } from '../../operator/inventory/read-files.ts';
import { outlastThrottling } from '../../operator/outlast-throttling.ts';
import type { Progress } from '../../operator/reconcile/findings.ts';
import { CommandError } from '../errors.ts';
import { counted } from '../words.ts';
import { type CommonOptions, type Connection, named, withGuard } from './connection.ts';

// What `import` and `reconcile` share.

export interface InventoryOptions extends CommonOptions {
  broker: string;
  platform: string;
  withBindings?: boolean;
  column?: string;
  reason?: string;
}

const PROGRESS_LINE_EVERY = 1000;

export function readFiles(
  paths: string[],
  column: string | undefined,
  effect: string,
): ReturnType<typeof readInventory> {
  return readInventory(paths, column?.trim()).catch((error: unknown) => {
    throw error instanceof InventoryError ? new CommandError('usage', `${error.message}\n${effect}`) : error;
  });
}

export function withPatientGuard(
  options: CommonOptions,
  run: (connection: Connection) => Promise<void>,
): Promise<void> {
  return withGuard(options, ({ services, target }) => run({ services: outlastThrottling(services), target }));
}

export function platformOf({ platforms }: Config, { broker, platform: name }: InventoryOptions): Platform {
  const platform = named('platform', name, platforms);
  if (platform.brokers.includes(broker)) return platform;
  throw new CommandError('usage', `Platform ${name} may not use broker ${broker}.`);
}

export function skippedLines({ userProvided, aliases, strayBindings }: Inventory['skipped']): string[] {
  return [
    userProvided > 0 ? `Skipped: ${counted(userProvided, 'user-provided instance')}.` : [],
    aliases > 0 ? `Skipped: ${counted(aliases, 'reference')} to a shared instance.` : [],
    strayBindings > 0 ? `Skipped: ${counted(strayBindings, 'binding')} whose instance is not in the files.` : [],
  ].flat();
}

export function bothCounted(instances: number, bindings: number): string {
  return counted(instances, 'instance') + (bindings > 0 ? ` and ${counted(bindings, 'binding')}` : '');
}

/** One line that is rewritten on a terminal, and a line for each thousand in a log. */
export function showProgress(): { progress: Progress; end(): void } {
  const { stderr } = process;
  let shown = '';
  const progress: Progress = (stage, count, total) => {
    const step = Math.floor(count / (stderr.isTTY && count > 100 ? 100 : stderr.isTTY ? 1 : PROGRESS_LINE_EVERY));
    if (step === 0 || shown === `${stage} ${step}`) return;
    shown = `${stage} ${step}`;
    const figures = [count, total].flatMap((figure) => figure?.toLocaleString('en-US') ?? []).join(' of ');
    stderr.write(stderr.isTTY ? `\x1b[K${figures} ${stage}\r` : `${figures} ${stage}\n`);
  };
  return { progress, end: () => stderr.isTTY && shown && stderr.write('\x1b[K') };
}
