import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/config.ts';
import { createTelemetry } from '../telemetry/powertools.ts';
import type { Settings } from './connect.ts';

/** The config ships beside the bundle, because Lambda's variables hold only 4 KB in all. */
export function lambdaSettings(): Settings {
  return {
    config: JSON.parse(readFileSync(join(variable('LAMBDA_TASK_ROOT'), 'config.json'), 'utf8')) as Config,
    tableName: variable('OSB_GUARD_TABLE'),
    stateMachineArns: {
      create: variable('OSB_GUARD_CREATE_ARN'),
      update: variable('OSB_GUARD_UPDATE_ARN'),
      delete: variable('OSB_GUARD_DELETE_ARN'),
    },
    keyRing: { secret: variable('OSB_GUARD_KEY_RING') },
    telemetry: createTelemetry(variable('OSB_GUARD_DEPLOYMENT')),
  };
}

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}
