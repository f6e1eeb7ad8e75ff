import type { Verdict } from '../osb/verdict.ts';
import { blank } from './begin.ts';
import type { Context } from './edit.ts';
import type { ResourceId, ResourceRecord } from './record.ts';
import { rest } from './rest.ts';
import { isKnown } from './state.ts';

export interface Sighting {
  resource: ResourceId;
  platform: string;
  /** Whether a job from before the guard is in progress, if a poll said. */
  busy?: boolean;
}

/** The broker has shown that it has an unknown id, so a later PUT for it is not new. The id stays unknown. */
export function sighted(
  record: ResourceRecord | undefined,
  { resource, platform, busy }: Sighting,
  moment: Context,
): ResourceRecord | undefined {
  // Of unknown kind, so like an update it could be taken for any later call.
  const job = busy ? 'update' : undefined;
  const stray = busy === undefined || record?.operation ? record?.stray : job;
  const fresh = record?.older && (record.expiresAt ?? 0) > moment.now + moment.policy.keepForMs / 2;
  if (record && (isKnown(record) || fresh)) return stray === record.stray ? record : { ...record, stray };
  return rest({ ...(record ?? blank(record, resource, platform)), older: true, stray }, moment);
}

/** A platform binds and unbinds what it believes to exist, so only the broker's denial speaks against the instance. */
export function showsInstance({ kind, status }: Verdict<string>): boolean {
  return kind !== 'notApplied' && status !== 404 && status !== 410;
}
