import { alwaysRepeats, givesUp } from '../../config/platform-facts.ts';
import { causeOf, type Sealed } from '../record/cause.ts';
import type { Context, FetchReading, Verdict } from '../record/context.ts';
import { addCause, repeatStep, schedule } from '../record/edit.ts';
import { isOperating } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { backoffMs, deadlineOf } from '../record/timing.ts';
import { CREATE, CREDENTIALS_LOST, mayHaveLostCredentials, succeed, unlessItMayDouble } from './create.ts';
import { fail } from './ending.ts';
import { nextPollAt } from './polling.ts';
import type { ChangeRules, Rule } from './rules.ts';

// The steps `fetch` and `rebind`: the broker has finished an asynchronous bind, and the guard gets its credentials.

type Binding = Operating<'create'>;

/** Stored before each fetch. Some brokers give credentials once, so a fetch whose answer is lost must leave a trace. */
export function beforeFetch(record: ResourceRecord): ResourceRecord {
  if (!isOperating(record, 'create') || record.work.step.is !== 'fetch') return record;
  const { step, dueAt } = record.work;
  return schedule(record, { ...step, lostAnswers: step.lostAnswers + 1 }, dueAt);
}

export function afterBindingFetched(record: Binding, reading: FetchReading, context: Context): ResourceRecord {
  const { step } = record.work;
  if (step.is !== 'fetch') return record;
  const { kind, reply } = reading;
  const lostAnswers = step.lostAnswers - (reading.mayBeLost ? 0 : 1);
  if (kind === 'found' || kind === 'served')
    return succeedUnlessLost(record, reply, kind === 'served', lostAnswers, context);
  const noted = addCause(record, causeOf('FetchFailed', reading));
  if (kind !== 'unanswered' && mayRebind(record, step.until, context))
    return schedule(noted, { is: 'rebind', until: step.until, lostAnswers }, context.now);
  return schedule(noted, { ...step, lostAnswers }, nextPollAt(record, reading, context));
}

/** A second PUT may make a second binding, so it is sent only where the platform gains by it. */
function mayRebind({ operation }: Binding, until: number, { now, policy }: Context): boolean {
  const { retrievable, sender } = operation;
  // A platform with fresh ids, such as Cloud Foundry, would never have sent the PUT again.
  if (!retrievable) return !sender.freshIds;
  return alwaysRepeats(sender) && now >= until - policy.retryForMs / 2;
}

const KORIFI_STOPS_AT = [400, 409, 422];

const failBind: Rule<Binding, unknown> = (record, _, context) => fail(record, context);

const rebindLater: Rule<Binding, Verdict> = (record, { retryAfterMs }, context) =>
  repeatStep(
    record,
    Math.max(context.now + backoffMs(record.operation.attempts - 1, context, retryAfterMs), record.settlesAt ?? 0),
  );

/** Each repeat may make another binding, so the guard makes no more of them than its platform would have. */
const rebindIfPlatformWould: Rule<Binding, Verdict> = (record, verdict, context) => {
  const { sender, errorsInARow } = record.operation;
  const again =
    !givesUp(sender) && errorsInARow < context.policy.errorAttempts && !KORIFI_STOPS_AT.includes(verdict.status ?? 0);
  return (again ? rebindLater : failBind)(record, verdict, context);
};

/** The repeat of the PUT by which Korifi gets the credentials of a binding that can't be fetched. */
export const REBIND: ChangeRules<Binding> = {
  insteadOfCall: (record, around, context) =>
    context.now >= (deadlineOf(record) ?? 0)
      ? fail(record, context, { reason: 'PollDeadline' })
      : CREATE.insteadOfCall(record, around, context),
  verdicts: {
    done: succeedAfterRebind,
    accepted: followAnotherJob,
    notApplied: unlessItMayDouble(rebindLater),
    rejected: rebindIfPlatformWould,
    inDoubt: rebindIfPlatformWould,
    silent: rebindIfPlatformWould,
  },
  polls: CREATE.polls,
};

/** A broker that starts a job for every PUT never gives the credentials, so this has an end. */
function followAnotherJob(record: Binding, verdict: Verdict, context: Context): ResourceRecord {
  const { sender, attempts } = record.operation;
  const again = !givesUp(sender) && attempts <= context.policy.errorAttempts;
  return (again ? CREATE.verdicts.accepted : failBind)(record, verdict, context);
}

function succeedAfterRebind(
  record: Binding,
  { reply, withoutPayload = false }: Verdict,
  context: Context,
): ResourceRecord {
  const { step } = record.work;
  return succeedUnlessLost(record, reply, withoutPayload, step.is === 'rebind' ? step.lostAnswers : 0, context);
}

/** Some bindings have no payload. That is believed only if no answer that could have held one was lost. */
function succeedUnlessLost(
  record: Binding,
  reply: Sealed | undefined,
  withoutPayload: boolean,
  lostAnswers: number,
  context: Context,
): ResourceRecord {
  const mayBeLost = lostAnswers > 0 || mayHaveLostCredentials(record);
  if (withoutPayload && mayBeLost) return fail(addCause(record, CREDENTIALS_LOST), context);
  return succeed(record, 201, reply, context);
}
