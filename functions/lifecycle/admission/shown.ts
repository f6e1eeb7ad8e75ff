import type { PollKind } from '../../osb/reading.ts';
import type { ResourceId } from '../../osb/terms.ts';
import { followUp } from '../goals/follow-up.ts';
import { afterOlderJobPoll } from '../goals/older-job.ts';
import { addEvidence, adopt, mayBeOlder } from '../origin.ts';
import type { Cause } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import { isKnown, isRunning, running } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { blank } from './begin.ts';

// What the guard learns of an id from answers that were about something else.

export interface Shown {
  resource: ResourceId;
  platform: string;
  /** Whether a job from before the guard is in progress, if a poll said. */
  busy?: boolean;
  /** How the broker said that such a job ended. */
  ended?: Cause;
  poll?: PollKind;
}

/** The broker has shown that it has an unknown id, so a later PUT for it is not new. The id stays unknown. */
export function afterShown(
  record: ResourceRecord | undefined,
  { resource, platform, busy, ended, poll }: Shown,
  context: Context,
): ResourceRecord | undefined {
  // Its kind is unknown. It is noted as an update, the one kind that is never taken for a later call's job.
  const job = busy ? 'update' : undefined;
  const untrackedJob = busy === undefined || record?.operation ? record?.untrackedJob : job;
  if (record && (isKnown(record) || mayBeOlder(record))) {
    const noted = untrackedJob === record.untrackedJob ? record : { ...record, untrackedJob };
    const told = ended && isKnown(record) ? addEvent(noted, { event: 'relayed', cause: ended }, context.now) : noted;
    return poll ? afterOlderJobPoll(told, poll, context) : told;
  }
  return followUp(
    { ...addEvidence(record ?? blank(record, resource, platform), 'brokerShowedIt'), untrackedJob },
    context,
  );
}

/** A bind that succeeded shows that its instance exists. */
export function adoptInstance(
  instance: ResourceRecord | undefined,
  binding: ResourceRecord,
  now: number,
): ResourceRecord {
  if (instance && instance.status.is !== 'unknown') return instance;
  if (instance && running(instance)?.kind === 'create') return addEvidence(instance, 'brokerShowedIt');
  const { broker, instanceId, owner, operation } = binding;
  const base = instance && isRunning(instance) ? instance : blank(instance, { broker, instanceId }, owner);
  return addEvent(
    { ...adopt(base), serviceId: operation?.serviceId, planId: operation?.planId },
    { event: 'adopted' },
    now,
  );
}
