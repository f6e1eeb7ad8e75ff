import { alwaysRepeats } from '../../config/platform-facts.ts';
import { failureStatus } from '../../lifecycle/index.ts';
import { KeyMismatchError } from '../../store/key-checks.ts';
import { reportError } from '../../telemetry/report-error.ts';
import { askedBy } from './asked.ts';
import type { AppContext } from './context.ts';
import { BUSY, HttpError } from './errors.ts';
import { json, retryAfter } from './respond.ts';

const RETRY_AFTER_MS = 5000;

/** Answers whatever a route has thrown. */
export function answerError(thrown: Error, c: AppContext): Response {
  const error = thrown instanceof HttpError ? thrown : unavailable(thrown, c);
  if (error === thrown) c.get('fields').detail = error.message;
  const status = statusFor(error, c);
  const headers: Record<string, string> = status === 401 ? { 'www-authenticate': 'Basic realm="osb-guard"' } : {};
  const later = status === 429 || status === 503 ? retryAfter(RETRY_AFTER_MS) : {};
  return json(status, { error: error.code, description: error.message }, { ...headers, ...later });
}

function unavailable(error: Error, c: AppContext): HttpError {
  reportError(c.get('services').telemetry, error, c.get('fields'));
  const cause =
    error instanceof KeyMismatchError ? error.message : 'The guard cannot reach its records or secrets at the moment.';
  return new HttpError(503, `${cause} It is safe to repeat the request.`);
}

/** Korifi takes a 422 for final, and service-catalog deletes an id after a 503. Both come back after a 429. */
function statusFor({ status, code }: HttpError, c: AppContext): number {
  const asked = status === 503 || code === BUSY ? askedBy(c) : undefined;
  if (!asked) return status;
  if (code === BUSY) return alwaysRepeats(asked.sender) ? 429 : status;
  return failureStatus(undefined, asked, undefined, status);
}
