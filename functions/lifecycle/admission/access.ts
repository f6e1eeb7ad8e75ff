import type { ResourceId } from '../../osb/terms.ts';
import { isProvenOwner, ownsUnderOtherName } from '../origin.ts';
import type { Records } from '../record/context.ts';
import { isGone, isKnown } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import type { Refusal } from './answer.ts';

export interface Caller {
  resource: ResourceId;
  platform: string;
  adopter: boolean;
}

/** Who may touch what. With `creating`, an id that is gone is free for anyone. */
export function denyAccess(
  { record, instance, namesakes }: Records,
  caller: Caller,
  creating: boolean,
): Refusal | undefined {
  const binding = caller.resource.bindingId !== undefined;
  const own = record && isKnown(record) && !(creating && isGone(record)) ? record : undefined;
  const parent = isKnown(instance) ? instance : undefined;
  const owner = (parent ?? own)?.owner ?? ownerUnderOtherNames(namesakes, caller);
  if (owner !== undefined && owner !== caller.platform) return 'NotOwner';
  if (parent && parent.instanceId !== caller.resource.instanceId) return 'OtherLetterCase';
  if (own && !sameSpelling(own, caller.resource)) return 'OtherLetterCase';
  if (own || caller.adopter || (creating && !binding)) return undefined;
  if (ownsUnderOtherName(caller.platform, namesakes)) return undefined;
  // A bind is refused later on, unless its instance is ready.
  if (parent && (creating || isProvenOwner(parent))) return undefined;
  return 'NotAdopter';
}

/** The record, if it tells of this platform's own requests for exactly this id. */
export function ownHistory({ record }: Records, caller: Caller): ResourceRecord | undefined {
  return record?.owner === caller.platform && sameSpelling(record, caller.resource) ? record : undefined;
}

/** Records from before the guard compared names may disagree, and then each of their owners keeps its access. */
function ownerUnderOtherNames(namesakes: ResourceRecord[] | undefined, { platform }: Caller): string | undefined {
  const owners = (namesakes ?? []).filter((other) => isKnown(other) && !isGone(other)).map(({ owner }) => owner);
  return owners.includes(platform) ? platform : owners[0];
}

export function sameSpelling(a: ResourceId, b: ResourceId): boolean {
  return a.instanceId === b.instanceId && a.bindingId === b.bindingId;
}
