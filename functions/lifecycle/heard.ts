import type * as reading from '../osb/reading.ts';
import type { Said } from '../osb/reply.ts';
import type * as verdict from '../osb/verdict.ts';
import type { Cause, Reason, Sealed } from './record.ts';

export type Verdict = verdict.Verdict<Sealed>;
export type PollReading = reading.PollReading<Sealed>;
export type FetchReading = reading.FetchReading<Sealed>;

export function causeOf(reason: Reason, { status, problem, text }: Said<unknown, Sealed>): Cause {
  return { reason, status, detail: problem, text };
}
