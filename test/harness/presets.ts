import { demoCatalog } from '../../local/demo-broker/catalog.ts';
import type { Fault } from '../../local/demo-broker/faults.ts';

// Requests and answers.
export const METHODS = { create: 'PUT', update: 'PATCH', delete: 'DELETE' } as const;
export const SYNC = { acceptsIncomplete: false };
export const DIFFERENT = { body: { parameters: { size: 2 } } };
export const BUSY = { status: 422, json: { error: 'ConcurrencyError' } };

// Faults of a broker.
export const MANUAL: Fault = { async: { durationMs: 'manual' } };
export const FAILS_LATER: Fault = { async: { durationMs: 0, state: 'failed', description: 'out of disks' } };
export const REFUSES: Fault = { status: 400, body: { description: 'not like that' } };
export const HALF_MADE: Fault = { apply: true, status: 500, body: { description: 'disk full' } };

/** The `demo` options of a broker that offers no fetches, like most real ones. */
export const NO_FETCHES = { catalog: demoCatalog({ instances_retrievable: false, bindings_retrievable: false }) };

// Times to skip.
export const MINUTE_MS = 60_000;
/** Beyond any `answerWithin`, and short of a subject's other deadlines. */
export const PAST_ANSWER_MS = MINUTE_MS;
/** Beyond each of a subject's `retryFor`, `pollFor` and `cleanFor`. */
export const PAST_DEADLINES_MS = 11 * MINUTE_MS;

// Policies.
/** A backoff that outlasts the test, so that the guard stays between two attempts. */
export const LONG_BACKOFF = { backoff: { min: '10m', max: '10m' } };
/** A deadline that a test waits out. It leaves time for a first call, even on a busy machine. */
export const NEAR_DEADLINE_MS = 4000;
export const NEAR_DEADLINE = `${NEAR_DEADLINE_MS}ms`;

/** Deadlines that no test reaches. */
export const FAR_DEADLINES = { retryFor: '5h', pollFor: '5h', cleanFor: '5h' };

// Platforms.
/** Gets its 202 for a failed attempt, and never for a slow machine. */
export const PATIENT = { answerWithin: '50s' };
/** Gets its 202 almost at once. */
export const HASTY = { answerWithin: '200ms' };
