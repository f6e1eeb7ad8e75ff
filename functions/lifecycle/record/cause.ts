import type { Answered } from '../../osb/reply.ts';

/** Ciphertext: in the record if small, else in chunks under keys of their own. */
export type Sealed = { format: 1; key: string } & ({ data: string } | { body: string; chunks: number });

export type Reason =
  // What a broker did.
  | 'Done'
  | 'Accepted'
  | 'NotApplied'
  | 'Rejected'
  | 'InDoubt'
  | 'Silent'
  | 'Missing'
  | 'BrokerFailed'
  | 'PollUnclear'
  | 'PollRefused'
  | 'Vanished'
  | 'FetchFailed'
  | 'StillCreating'
  | 'CreateUnclear'
  | 'Found'
  // Why the guard ended or refused something.
  | 'RetryDeadline'
  | 'PollDeadline'
  | 'AnswerDeadline'
  | 'HoldDeadline'
  | 'CleanDeadline'
  | 'Unclaimed'
  | 'TakenOver'
  | 'AlreadyExists'
  | 'MayBeOlder'
  | 'NeverMade'
  | 'InstanceBusy'
  | 'InstanceGone'
  | 'BindingsLeft'
  | 'UnbindFailed'
  | 'Abandoned';

/** Why something went wrong. Rules look at `reason` and `status`; the rest is for people. */
export interface Cause {
  reason: Reason;
  status?: number;
  /** The guard's own words. */
  detail?: string;
  /** The broker's words, cut short. Only the latest operation's own causes also have `fullText`. */
  text?: Sealed;
  fullText?: Sealed;
}

export function causeOf(reason: Reason, { status, problem, text, fullText }: Answered<unknown, Sealed>): Cause {
  return { reason, status, detail: problem, text, fullText };
}

/** Long texts would not fit a record thirty times over. */
export function shortened<C extends Cause | undefined>(cause: C): C {
  return cause?.fullText ? { ...cause, fullText: undefined } : cause;
}
