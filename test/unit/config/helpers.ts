import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ConfigError } from '../../../config-file/config-error.ts';
import { type LoadOptions, parseConfig } from '../../../config-file/load.ts';
import type { Config } from '../../../functions/config/config.ts';

export function parse(text: string, options: LoadOptions = {}): Config {
  return parseConfig(text, { file: 'guard.yaml', ...options });
}

export function faultsOf(text: string, options: LoadOptions = {}): string[] {
  try {
    parse(text, options);
  } catch (error) {
    if (error instanceof ConfigError) return error.message.split('\n');
    throw error;
  }
  return [];
}

/** The password is on line 5, `platform` on 6, the URL on 9, `broker` on 10 and `top` on 11. */
export function file({ password = 'pw', platform = '', url = 'https://pg.test', broker = '', top = '' } = {}): string {
  return `platforms:
  cf:
    credentials:
      - username: cf
        password: ${password}
    ${platform}
brokers:
  pg:
    url: ${url}
    ${broker}
${top}
`;
}

export function tempFolder(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(tmpdir(), 'osb-guard-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}
