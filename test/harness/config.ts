import { parseConfig } from '../../config-file/load.ts';
import type { Config } from '../../functions/config/config.ts';
import type { DemoBroker, DemoBrokerOptions } from '../../local/demo-broker/demo-broker.ts';
import type { Login } from '../../local/platform-client.ts';

/** Part of a config, in the file's own syntax. */
export type Written = Record<string, unknown>;

/** `url` and `auth` default to those of the demo broker that `demo` describes. */
export type WrittenBroker = Written & { demo?: DemoBrokerOptions };

export interface WrittenConfig {
  /** By default one, `cf`. `credentials` and `answerWithin` are filled in. */
  platforms?: Record<string, Written>;
  /** By default one, `demo`. */
  brokers?: Record<string, WrittenBroker>;
  defaultBroker?: string;
  policy?: Written;
}

/** Waits are short so that tests are quick. Deadlines are far so that a busy machine meets none by accident. */
const TEST_POLICY = {
  callTimeout: '10s',
  backoff: { min: '20ms', max: '80ms' },
  retryFor: '30s',
  poll: { min: '20ms', max: '80ms' },
  pollFor: '30s',
  settleFor: '80ms',
  cleanFor: '30s',
  keepFor: '1h',
  replayWindow: '10s',
};

const ANSWER_WITHIN = '20s';

export function loginOf(platform: string): Login {
  return { username: platform, password: `${platform}-password` };
}

/** The text of a config file with the tests' defaults filled in. */
export function configText(written: WrittenConfig, demoBrokers: Record<string, DemoBroker>): string {
  const platforms = Object.entries(written.platforms ?? { cf: {} }).map(([name, platform]) => [
    name,
    { credentials: [loginOf(name)], answerWithin: ANSWER_WITHIN, ...platform },
  ]);
  const brokers = Object.entries(demoBrokers).map(([name, { url, login }]) => [
    name,
    { url, auth: { basic: login }, ...written.brokers?.[name], demo: undefined },
  ]);
  const config = {
    ...written,
    platforms: Object.fromEntries(platforms),
    brokers: Object.fromEntries(brokers),
    policy: { ...TEST_POLICY, ...written.policy },
  };
  return JSON.stringify(config, null, 2);
}

export function configOf(written: WrittenConfig, demoBrokers: Record<string, DemoBroker>): Config {
  return parseConfig(configText(written, demoBrokers), { file: 'osb-guard.json' });
}
