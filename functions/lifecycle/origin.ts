import type { ResourceId } from '../osb/terms.ts';
import type { Verdict as OsbVerdict } from '../osb/verdict.ts';
import type { Records, Verdict } from './record/context.ts';
import type { Precaution } from './record/operation.ts';
import { isReady, isRunning, leftoverOf } from './record/queries.ts';
import type { Evidence, Origin, ResourceRecord, Status } from './record/record.ts';

// Whose a resource is, and whether it may be deleted. No other file changes `origin` or lets a DELETE out.

/** The generation of a table that was never restored. */
export const FIRST_GENERATION = '1';

// The gate

type Condition = (record: ResourceRecord) => boolean;

/** Every path to a DELETE that an operation waits for. Its work has the goal `delete`. */
const OPERATION_PATHS = {
  /** The owner sent a DELETE. Begun in `admission/delete.ts`. */
  platformAsked: (record) => record.operation?.deprovisionId === undefined && isCallersToDelete(record),
  /** Under `unbind-first`, the owner's deprovision waits for this unbind. Begun in `goals/bindings.ts`. */
  unbindFirst: (record) => record.operation?.deprovisionId !== undefined,
} satisfies Record<string, Condition>;

/**
 * Every path to a DELETE that nobody waits for. Its work has the goal `cleanUp`. Each needs a leftover, which a ready
 * resource never has. An operator's `retry` of a hold or a leak opens no path of its own: one of these must hold.
 */
const CLEAN_UP_PATHS = {
  /** A binding's instance is deleted. Begun in `goals/bindings.ts`. */
  instanceDeleted: (record) => record.deleteAskedFor === 'instance',
  /** The owner's DELETE failed or was abandoned, or a create in doubt may land after it. Begun in `goals/follow-up.ts`. */
  platformAskedEarlier: (record) => record.deleteAskedFor === 'resource' && isCallersToDelete(record),
  /** The owner's DELETE of what is ours failed after a 202 that it never polled. Begun in `goals/unheard.ts`. */
  unpolledDelete: (record) =>
    record.status.is === 'unwanted' && isOurs(record) && record.operation?.told.is === 'accepted',
  /** Under `clean-and-retry`, an attempt of our create is in doubt. Begun in `goals/create.ts`. */
  betweenAttempts: (record) => isRunning(record) && isOurs(record),
  /** Our create failed, or succeeded too late and was never claimed. Begun in `goals/follow-up.ts`. */
  failedCreate: (record) => !isRunning(record) && record.status.is !== 'unwanted' && isOurs(record),
} satisfies Record<string, Condition>;

export const DELETE_PATHS = { ...OPERATION_PATHS, ...CLEAN_UP_PATHS };

type DeletePath = keyof typeof DELETE_PATHS;

/** The gate. `goals/calls.ts` asks it before each DELETE, and without a path writes no sending mark. */
export function pathToDelete(
  record: ResourceRecord,
  goal: 'delete' | 'cleanUp',
  namesakes?: ResourceRecord[],
): DeletePath | undefined {
  // Even if its platform once asked for the delete, the id may since have been made again under another name.
  if (goal === 'cleanUp' && (!leftoverOf(record) || isHeldUnderOtherName(record, namesakes))) return undefined;
  const paths = Object.entries<Condition>(goal === 'delete' ? OPERATION_PATHS : CLEAN_UP_PATHS);
  return paths.find(([, holds]) => holds(record))?.[0] as DeletePath | undefined;
}

export function mayCleanUp(record: ResourceRecord): boolean {
  return pathToDelete(record, 'cleanUp') !== undefined;
}

/** Else any platform could delete an instance that is older than the guard, by a PUT and a DELETE in quick succession. */
function isCallersToDelete(record: ResourceRecord): boolean {
  return !hasPrecaution(record, 'onlyOwn') || (record.creation?.reached === true && !mayBeOlder(record));
}

// What is known

export function mayBeOlder({ origin }: ResourceRecord): boolean {
  return evidenceIn(origin) !== undefined;
}

/** Whether anything speaks of an older resource, beyond that a create for the id was only observed. */
export function hasSignOfOlder(record: ResourceRecord): boolean {
  return mayBeOlder(record) && evidenceIn(record.origin) !== 'observedCreate';
}

export function isOurs({ origin }: ResourceRecord): boolean {
  return origin.is === 'ours' || origin.is === 'cleanedUp';
}

/** The guard has a record of every binding only if it made the instance, or imported them all, in this generation. */
function mayHaveOlderBindings(instance: ResourceRecord | undefined, generation: string): boolean {
  if (!instance || !isReady(instance) || instance.origin.is === 'maybeOlder') return true;
  return (instance.origin.generation ?? (isOurs(instance) ? FIRST_GENERATION : undefined)) !== generation;
}

/** Whether the origin must be kept after the rest of the record has expired. */
export function outlivesRecord(record: ResourceRecord): boolean {
  return mayBeOlder(record) || record.origin.is === 'cleanedUp';
}

/** Anyone may PUT an id that is older than the guard, so until that succeeds it gives no right to the id's bindings. */
export function isProvenOwner(instance: ResourceRecord): boolean {
  const { status, origin } = instance;
  return status.is === 'ready' || origin.is === 'adopted' || (status.is === 'deleted' && isOurs(instance));
}

function evidenceIn(origin: Origin | undefined): Evidence | undefined {
  return origin?.is === 'maybeOlder' || origin?.is === 'adopted' ? origin.evidence : undefined;
}

// How origin changes

/** The origin of a new record. From an earlier life of the id it keeps the evidence, or that the guard deleted it. */
export function inheritedOrigin(previous: ResourceRecord | undefined): Origin {
  const evidence = evidenceIn(previous?.origin);
  if (evidence) return { is: 'maybeOlder', evidence };
  return previous?.origin.is === 'cleanedUp' ? previous.origin : { is: 'ours' };
}

/** The origin with which a create of something new begins. */
export function beforeCreate(
  record: ResourceRecord,
  instance: ResourceRecord | undefined,
  generation: string,
): ResourceRecord {
  const { origin } = record;
  if (origin.is !== 'ours' && origin.is !== 'cleanedUp') return record;
  // What the guard deleted before the backup may have been made again after it.
  const remembered = origin.is === 'cleanedUp' && (origin.generation ?? FIRST_GENERATION) === generation;
  if (!remembered && record.bindingId !== undefined && mayHaveOlderBindings(instance, generation))
    return addEvidence(record, 'underOlderInstance');
  return { ...record, origin: { is: remembered ? 'cleanedUp' : 'ours', generation } };
}

export function addEvidence<R extends ResourceRecord>(record: R, evidence: Evidence): R {
  const { origin } = record;
  // Else the refusal of an observed PUT would lift what was known or presumed before that PUT.
  if (evidence === 'observedCreate' && mayBeOlder(record)) return record;
  // These two are only presumptions, which a look-up or a refusal may lift.
  if (hasSignOfOlder(record) && evidenceIn(origin) !== 'underOlderInstance') return record;
  return { ...record, origin: origin.is === 'adopted' ? { ...origin, evidence } : { is: 'maybeOlder', evidence } };
}

/** A look-up found nothing. That lifts the presumption about a binding, and outweighs no other evidence. */
export function afterFoundAbsent<R extends ResourceRecord>(record: R, generation: string): R {
  const { origin } = record;
  if (origin.is !== 'maybeOlder' || origin.evidence !== 'underOlderInstance') return record;
  return { ...record, origin: { is: 'ours', generation } };
}

/** The broker did nothing with an observed create, so the id is as it was. */
export function afterObservedRefusal<R extends ResourceRecord>(record: R): R {
  return record.origin.is === 'maybeOlder' && !hasSignOfOlder(record) ? { ...record, origin: { is: 'ours' } } : record;
}

/** The broker has said that the id is gone, so whatever was older than the guard is gone too. */
export function afterDeleted<R extends ResourceRecord>(record: R): R {
  const { origin, deleteAskedFor, operation } = record;
  if (origin.is === 'adopted') return { ...record, origin: { is: 'adopted' } };
  const asked = deleteAskedFor !== undefined || operation?.kind === 'delete';
  const generation = origin.is === 'maybeOlder' ? undefined : origin.generation;
  return { ...record, origin: { is: asked ? 'ours' : 'cleanedUp', generation } };
}

/** The guard did not make the resource, and now knows that it exists. `generation`: all its bindings have records. */
export function adopt<R extends ResourceRecord>(record: R, generation?: string): R {
  const origin: Origin = { is: 'adopted', evidence: evidenceIn(record.origin), generation };
  return { ...record, origin, status: { is: 'ready' }, creation: undefined, review: undefined, expiresAt: undefined };
}

/** The same for what its platform has as failed or in progress. The evidence outlives this status and any later create. */
export function adoptUnready(record: ResourceRecord, status: Status, generation?: string): ResourceRecord {
  return { ...addEvidence(adopt(record, generation), 'imported'), status };
}

/** Every binding of this ready instance has a record, in this generation. */
export function withAllBindings(instance: ResourceRecord, generation: string): ResourceRecord {
  if (!mayHaveOlderBindings(instance, generation)) return instance;
  const { origin } = instance;
  return {
    ...instance,
    origin: origin.is === 'maybeOlder' ? { ...origin, is: 'adopted', generation } : { ...origin, generation },
  };
}

/** These answers to a PUT say that the broker had the id already. */
export function metExisting({ status }: Verdict): boolean {
  return status === 200 || status === 409;
}

/** From the guard's own DELETE until the platform's, such an answer may only mean that the broker remembers the id. */
export function mayBeRemembered(record: ResourceRecord, verdict: Verdict): boolean {
  return metExisting(verdict) && record.origin.is === 'cleanedUp' && !isReady(record);
}

/** What the answer to a PUT shows. A 201 undoes nothing: some brokers say it for what they had. */
export function weighCreate<R extends ResourceRecord>(record: R, verdict: Verdict): R {
  if (mayBeRemembered(record, verdict)) return record;
  if (metExisting(verdict)) return addEvidence(record, 'createMetIt');
  // A bind that the first release began carries no presumption, but still the precaution if its look-up showed nothing.
  const blind = hasPrecaution(record, 'lookUp') && record.bindingId !== undefined && record.origin.is === 'ours';
  return blind ? addEvidence(record, 'lookUpUnclear') : record;
}

/** A platform binds and unbinds what it believes to exist, so only the broker's denial speaks against the instance. */
export function showsInstance({ kind, status }: OsbVerdict<unknown>): boolean {
  return kind !== 'notApplied' && status !== 404 && status !== 410;
}

// A broker's other names

/** Whether the broker may hold this id on account of a record under another of its names. */
export function isHeldUnderOtherName({ bindingId }: ResourceId, namesakes: ResourceRecord[] = []): boolean {
  const mayHold = (other: ResourceRecord): boolean =>
    isReady(other) || isRunning(other) || leftoverOf(other) !== undefined || mayBeOlder(other);
  return namesakes.some((other) => (other.bindingId === undefined) === (bindingId === undefined) && mayHold(other));
}

/** The owner of a ready instance needs to be no adopter to use it, or to delete it, under another name. */
export function ownsUnderOtherName(platform: string, namesakes: ResourceRecord[] = []): boolean {
  return namesakes.some((other) => other.bindingId === undefined && isReady(other) && other.owner === platform);
}

/** What is ready was made or adopted under this name, so a namesake says nothing new of it. */
export function weighNamesakes<R extends ResourceRecord>(record: R, namesakes: ResourceRecord[] | undefined): R {
  const older = !isReady(record) && isHeldUnderOtherName(record, namesakes);
  return older ? addEvidence(record, 'knownUnderOtherName') : record;
}

// Precautions

/** The precautions of a new operation. `records` holds only those that are known. */
export function precautionsFor(
  { record, instance, namesakes = [] }: Records,
  { resource, adopter }: { resource: ResourceId; adopter: boolean },
  { create, mayFetch, generation }: { create: boolean; mayFetch: boolean; generation: string },
): Precaution[] {
  const bind = create && resource.bindingId !== undefined;
  const mayMeetOlder = bind ? mayHaveOlderBindings(instance, generation) : create;
  const needed: Record<Precaution, boolean> = {
    lookUp: mayMeetOlder && mayFetch && !isReady(record),
    adoptInstance: bind && !isReady(instance),
    onlyOwn: resource.bindingId === undefined && !adopter && ![record, ...namesakes].some(platformHasIt),
  };
  return (Object.keys(needed) as Precaution[]).filter((precaution) => needed[precaution]);
}

function platformHasIt(record: ResourceRecord | undefined): boolean {
  return isReady(record) || (record?.origin.is === 'adopted' && record.status.is !== 'deleted');
}

export function hasPrecaution({ operation }: ResourceRecord, precaution: Precaution): boolean {
  return operation?.precautions.includes(precaution) ?? false;
}
