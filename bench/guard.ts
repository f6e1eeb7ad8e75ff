import { parseConfig } from '../config-file/load.ts';
import { createApp } from '../functions/api/app.ts';
import type { Config } from '../functions/config/config.ts';
import { connect, type Settings } from '../functions/shared/connect.ts';
import type { Run, TaskEvent } from '../functions/shared/executions.ts';
import type { Services } from '../functions/shared/services.ts';
import type { Telemetry } from '../functions/telemetry/telemetry.ts';
import { createApiServer } from '../local/api-server.ts';
import { clientOptions } from '../local/aws-account.ts';
import { newKeyRing } from '../local/data-folder.ts';
import { listen, shutDown } from '../local/loopback.ts';
import { startStepFunctions } from '../local/step-functions/endpoint.ts';
import type { Retention } from '../local/step-functions/executions.ts';
import { guardMachines } from '../local/step-functions/machine.ts';
import { TABLE_NAME } from '../local/storage.ts';
import { BROKER, LOGIN } from './names.ts';

// The local runtime's parts, but on a table that others share and with no sweeper, whose calls would blur the counts.

export function benchConfig(brokerUrl: string, policy: object = {}): Config {
  const written = {
    platforms: { cf: { credentials: [LOGIN] } },
    brokers: { [BROKER]: { url: brokerUrl, auth: { basic: LOGIN } } },
    defaultBroker: BROKER,
    policy,
  };
  return parseConfig(JSON.stringify(written), { file: 'osb-guard.json' });
}

export interface Wiring {
  tableUrl: string;
  config: Config;
  telemetry: Telemetry;
  worker(event: TaskEvent): Promise<Run>;
  retention?: Partial<Retention>;
}

export interface Wired {
  services: Services;
  settings: Settings;
  close(): Promise<void>;
}

export async function wire({ tableUrl, config, telemetry, worker, retention }: Wiring): Promise<Wired> {
  const machines = guardMachines();
  const { endpoint, close } = await startStepFunctions(
    Object.values(machines),
    (event) => worker(event as TaskEvent),
    retention,
  );
  const settings: Settings = {
    config,
    telemetry,
    tableName: TABLE_NAME,
    stateMachineArns: { create: machines.create.arn, update: machines.update.arn, delete: machines.delete.arn },
    keyRing: { literal: JSON.stringify(newKeyRing()) },
    aws: { dynamodb: clientOptions(tableUrl), sfn: clientOptions(endpoint) },
  };
  return { services: connect(settings), settings, close };
}

export async function serveApi(services: Services): Promise<{ url: string; close(): Promise<void> }> {
  const server = createApiServer(createApp(services).fetch);
  return { url: await listen(server), close: () => shutDown(server) };
}
