import { errorName } from '../support/text.ts';
import type { LogFields, Telemetry } from './telemetry.ts';

/** The guard writes these errors' messages itself. Any other's may quote data, so only its name is given. */
const OWN_ERRORS = new Set([
  'SecretError',
  'KeyRingError',
  'KeyMismatchError',
  'UnknownFormatError',
  'MissingBodyError',
  'UnknownBrokerError',
]);

export function reportError(telemetry: Telemetry, error: unknown, fields: LogFields): void {
  const reason = errorName(error);
  telemetry.log('error', { ...fields, reason, detail: detailOf(error) });
  telemetry.measure({ Errors: 1 }, fields.broker);
}

export function ownMessageOf(error: unknown): string | undefined {
  return error instanceof Error && OWN_ERRORS.has(error.name) ? error.message : undefined;
}

function detailOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (OWN_ERRORS.has(error.name)) return error.message;
  if ('code' in error && typeof error.code === 'string') return error.code;
  // Where it was thrown: the first frame, which follows the message.
  return /^\s+at (.*)$/m.exec(error.stack?.slice(error.stack.indexOf(error.message) + error.message.length) ?? '')?.[1];
}
