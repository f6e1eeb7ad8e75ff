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
  /** The broker's words. */
  text?: Sealed;
}

export function causeOf(reason: Reason, { status, problem, text }: Answered<unknown, Sealed>): Cause {
  return { reason, status, detail: problem, text };
}
