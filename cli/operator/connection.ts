import { nearest } from '../../config-file/nearest.ts';
import { connect } from '../../functions/shared/connect.ts';
import type { Services } from '../../functions/shared/services.ts';
import type { Telemetry } from '../../functions/telemetry/telemetry.ts';
import type { AuditEvent, Operator } from '../../operator/operator.ts';
import { CommandError } from '../errors.ts';
import { json, warn } from '../output.ts';
import { iso } from '../words.ts';
import { PATIENT, type Target } from './target.ts';

export interface CommonOptions {
  data?: string;
  stack?: string;
  json?: boolean;
  broker?: string;
}

export interface Connection {
  services: Services;
  target: Target;
}

/** Stdout is for the result. Of the errors that are logged and not thrown, only a start that failed is news. */
const telemetry: Telemetry = {
  log(event, { execution, reason }) {
    if (event === 'error' && execution)
      warn(`Execution ${execution} was not started (${reason}). The sweeper will start one.`);
  },
  measure() {},
};

/** Runs a command on the guard that its options name, with the services that the guard itself uses. */
export async function withGuard(options: CommonOptions, run: (connection: Connection) => Promise<void>): Promise<void> {
  const target =
    options.stack === undefined
      ? (await import('./local-target.ts')).localTarget(options.data)
      : await (await import('./stack-target.ts')).stackTarget(options.stack);
  if (options.broker !== undefined) named('broker', options.broker, target.settings.config.brokers);
  await withTarget(target, run);
}

export async function withTarget<Result>(
  target: Target,
  run: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const { aws } = target.settings;
  const dynamodb = { ...PATIENT, ...aws?.dynamodb };
  const services = connect({ ...target.settings, aws: { ...aws, dynamodb }, telemetry });
  try {
    return await run({ services, target });
  } catch (error) {
    const advice = error instanceof Error && target.advise(error.cause instanceof Error ? error.cause : error);
    throw advice ? new CommandError('failure', `${error.message}\n${advice}`) : error;
  }
}

export async function operatorOf({ services, target }: Connection, why: string | undefined): Promise<Operator> {
  const audit = async (events: AuditEvent[]): Promise<void> => {
    const lines = events.map((event) => json({ event: 'operatorAction', ...event, at: iso(event.at) }, 0));
    await target.appendAudit(lines).catch((cause: Error) => {
      const effect = events[0]?.phase === 'begun' ? 'Nothing was changed, because' : 'The change was made, but';
      throw new Error(`${effect} the audit log can't be written: ${cause.message}`, { cause });
    });
  };
  return { services, signature: { by: await target.whoAmI(), why }, audit };
}

/** The broker or platform of that name in the guard's config. */
export function named<Entry extends { name: string }>(kind: string, name: string, entries: Entry[]): Entry {
  const entry = entries.find((each) => each.name === name);
  if (entry) return entry;
  const names = entries.map((each) => each.name);
  throw new CommandError(
    'usage',
    `The guard has no ${kind} "${name}". The nearest is "${nearest(name, names)?.name}".`,
  );
}
