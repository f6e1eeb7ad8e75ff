import { resolve } from 'node:path';
import { checkSecrets } from '../config-file/check-secrets.ts';
import { loadConfig } from '../config-file/load.ts';
import { likelyRenames } from '../functions/store/name-history.ts';
import { type Runtime, startRuntime } from '../local/runtime.ts';
import { renameWords } from './rename-words.ts';
import { stopSignal } from './signals.ts';
import { printable } from './terminal.ts';

export interface ServeOptions {
  config: string;
  port: number;
  data: string;
}

export async function serve(options: ServeOptions): Promise<void> {
  const config = loadConfig(options.config);
  const runtime = await startRuntime({
    config,
    configPath: resolve(options.config),
    port: options.port,
    dataDir: options.data,
    beforeServing: (services) => checkSecrets(config, services.secrets),
  });
  const stopped = stopSignal();
  // On stderr, so that stdout is nothing but JSON lines.
  console.error(banner(runtime, options.data).map(printable).join('\n'));
  for (const rename of likelyRenames((await runtime.services.facts.current()).names, config))
    console.error(printable(renameWords(rename)));
  await stopped;
  await runtime.close();
  console.error('osb-guard has stopped. Unfinished work resumes at its next start.');
}

function banner({ url, config }: Runtime, data: string): string[] {
  const width = Math.max(...config.brokers.map(({ name }) => name.length));
  return [
    `osb-guard is serving on ${url}, with its state in ${resolve(data)}`,
    'Register these URLs with your platform:',
    ...config.brokers.map(({ name }) => {
      const short = name === config.defaultBroker ? `  (or ${url})` : '';
      return `  ${name.padEnd(width)}  ${url}/${name}${short}`;
    }),
  ];
}
