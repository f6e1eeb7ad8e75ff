import type { ResourceId } from '../osb/terms.ts';
import type { Verdict as OsbVerdict } from '../osb/verdict.ts';
import type { Records, Verdict } from './record/context.ts';
import type { Precaution } from './record/operation.ts';
import { isKnown, isReady, isRunning, leftoverOf } from './record/queries.ts';
import type { Evidence, Origin, ResourceRecord } from './record/record.ts';

// Whose a resource is, and whether it may be deleted. No other file changes `origin` or lets a DELETE out.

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
  platformAskedEarlier: (record) => record.deleteAskedFor === 'resource',
  /** Under `clean-and-retry`, an attempt of our create is in doubt. Begun in `goals/create.ts`. */
  betweenAttempts: (record) => isRunning(record) && !mayBeOlder(record),
  /** Our create failed, or succeeded too late and was never claimed. Begun in `goals/follow-up.ts`. */
  failedCreate: (record) => !isRunning(record) && !mayBeOlder(record),
} satisfies Record<string, Condition>;

export type DeletePath = keyof typeof OPERATION_PATHS | keyof typeof CLEAN_UP_PATHS;

/** The gate. `goals/calls.ts` asks it before each DELETE, and without a path writes no sending mark. */
export function pathToDelete(record: ResourceRecord, goal: 'delete' | 'cleanUp'): DeletePath | undefined {
  if (goal === 'cleanUp' && !leftoverOf(record)) return undefined;
  const paths = Object.entries<Condition>(goal === 'delete' ? OPERATION_PATHS : CLEAN_UP_PATHS);
  return paths.find(([, holds]) => holds(record))?.[0] as DeletePath | undefined;
}

export function mayCleanUp(record: ResourceRecord): boolean {
  return pathToDelete(record, 'cleanUp') !== undefined;
}

/** Else any platform could delete an instance that is older than the guard, by a PUT and a DELETE in quick succession. */
function isCallersToDelete(record: ResourceRecord): boolean {
  return !takes(record, 'onlyOwn') || (record.creation?.reached === true && !mayBeOlder(record));
}

// What is known

export function mayBeOlder({ origin }: ResourceRecord): boolean {
  return evidenceIn(origin) !== undefined;
}

export function mayHaveOlderBindings(instance: ResourceRecord | undefined): boolean {
  return !isKnown(instance) || instance?.origin.is !== 'ours';
}

/** Anyone may PUT an id that is older than the guard, so until that succeeds it gives no right to the id's bindings. */
export function isProvenOwner(instance: ResourceRecord): boolean {
  const { status, origin } = instance;
  return status.is === 'ready' || origin.is === 'adopted' || (status.is === 'deleted' && origin.is === 'ours');
}

function evidenceIn(origin: Origin | undefined): Evidence | undefined {
  return origin?.is === 'ours' ? undefined : origin?.evidence;
}

// How origin changes

/** The origin of a new record. From an earlier life of the id it keeps the evidence. */
export function inheritedOrigin(previous: ResourceRecord | undefined): Origin {
  const evidence = evidenceIn(previous?.origin);
  return evidence ? { is: 'maybeOlder', evidence } : { is: 'ours' };
}

export function addEvidence<R extends ResourceRecord>(record: R, evidence: Evidence): R {
  if (mayBeOlder(record)) return record;
  return { ...record, origin: { is: record.origin.is === 'adopted' ? 'adopted' : 'maybeOlder', evidence } };
}

/** Once the broker has said that the id is gone, whatever was older than the guard is gone too. */
export function dropEvidence<R extends ResourceRecord>(record: R): R {
  return { ...record, origin: { is: record.origin.is === 'adopted' ? 'adopted' : 'ours' } };
}

/** The guard did not make the resource, and now knows that it exists. */
export function adopt<R extends ResourceRecord>(record: R): R {
  const origin: Origin = { is: 'adopted', evidence: evidenceIn(record.origin) };
  return { ...record, origin, status: { is: 'ready' }, creation: undefined, expiresAt: undefined };
}

/** These answers to a PUT may come from a resource that the broker had already. */
export function metExisting({ status }: Verdict): boolean {
  return status === 200 || status === 409;
}

/** What the answer to a PUT that reached the broker shows. A 201 undoes nothing: some brokers say it for what they had. */
export function weighCreate<R extends ResourceRecord>(record: R, verdict: Verdict): R {
  if (metExisting(verdict)) return addEvidence(record, 'createMetIt');
  const blind = takes(record, 'lookUp') && verdict.kind !== 'done' && verdict.kind !== 'rejected';
  return blind ? addEvidence(record, 'lookUpUnclear') : record;
}

/** A platform binds and unbinds what it believes to exist, so only the broker's denial speaks against the instance. */
export function showsInstance({ kind, status }: OsbVerdict<unknown>): boolean {
  return kind !== 'notApplied' && status !== 404 && status !== 410;
}

// Precautions

/** The precautions of a new operation. `records` holds only those that are known. */
export function precautionsFor(
  { record, instance }: Records,
  { resource, adopter }: { resource: ResourceId; adopter: boolean },
  { bind, mayFetch }: { bind: boolean; mayFetch: boolean },
): Precaution[] {
  const needed: Record<Precaution, boolean> = {
    lookUp: bind && mayFetch && !isReady(record) && (!isReady(instance) || mayHaveOlderBindings(instance)),
    adoptInstance: bind && !isReady(instance),
    onlyOwn: resource.bindingId === undefined && !adopter && !isReady(record) && record?.origin.is !== 'adopted',
  };
  return (Object.keys(needed) as Precaution[]).filter((precaution) => needed[precaution]);
}

export function takes({ operation }: ResourceRecord, precaution: Precaution): boolean {
  return operation?.precautions.includes(precaution) ?? false;
}
