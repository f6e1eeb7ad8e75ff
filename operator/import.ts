import {
  changeOwner,
  type Import,
  importInstance,
  isGone,
  isReady,
  isUnclaimed,
  type ResourceRecord,
  running,
} from '../functions/lifecycle/index.ts';
import type { Location } from '../functions/osb/location.ts';
import { brokerNamed, contextFor } from '../functions/shared/services.ts';
import { updateRecord } from '../functions/shared/update-record.ts';
import type { Snapshot } from '../functions/store/store.ts';
import { batchesOf } from '../functions/support/batches.ts';
import { type AuditEvent, auditEvent, inBatches, type Operator, subjectOf } from './operator.ts';
import { bindingsOf, READ_AT_ONCE } from './records.ts';

export interface Listed {
  instanceId: string;
  location?: Location;
  ready?: boolean;
}

export interface ImportOrder {
  broker: string;
  platform: string;
  reassign?: boolean;
  dryRun?: boolean;
}

export interface ImportReport {
  imported: number;
  reassigned: number;
  reassignedBindings: number;
  /** Ready, and this platform's already. */
  known: number;
  /** Records that were not changed, and that the operator should look at. */
  left: ResourceRecord[];
}

interface Choice {
  outcome: 'imported' | 'reassigned' | 'known' | 'left';
  before?: ResourceRecord;
  after: ResourceRecord;
}

const WRITE_AT_ONCE = 50;

/** Adopts each instance that the guard does not know. Whatever stops it, running it again finishes the job. */
export async function importAll(
  operator: Operator,
  listed: Listed[],
  order: ImportOrder,
  onProgress: (count: number) => void,
): Promise<ImportReport> {
  const { broker, platform, dryRun } = order;
  const report: ImportReport = { imported: 0, reassigned: 0, reassignedBindings: 0, known: 0, left: [] };
  if (!dryRun) await operator.audit([auditEvent(operator, 'import', 'begun', { broker, platform })]);

  let count = 0;
  for (const page of batchesOf(listed, READ_AT_ONCE)) {
    const found = page.map(({ instanceId, ...known }) => ({ resource: { broker, instanceId }, platform, ...known }));
    const reads = await operator.services.store.readMany(found.map(({ resource }) => resource));
    await inBatches(operator, batchesOf([...found.entries()], WRITE_AT_ONCE), async ([index, instance], done) => {
      const { outcome, after } = await importOne(operator, instance, order, reads[index], done);
      if (outcome === 'left') report.left.push(after);
      else report[outcome]++;
      // Also under an instance that has its new owner: an earlier run may have stopped between the two.
      if (order.reassign && after.owner === platform && !isGone(after)) {
        const moved = await reassignBindings(operator, after, dryRun, done);
        report.reassignedBindings += moved;
      }
    });
    count += page.length;
    onProgress(count);
  }
  return report;
}

async function importOne(
  operator: Operator,
  found: Import,
  order: ImportOrder,
  read: Snapshot | undefined,
  done: AuditEvent[],
): Promise<Choice> {
  let choice = decide(operator, read?.record, found, order);
  if (order.dryRun) return choice;
  const decideAgain = (record: ResourceRecord | undefined): ResourceRecord => {
    choice = decide(operator, record, found, order);
    return choice.after;
  };
  await updateRecord(operator.services, found.resource, decideAgain, read);
  const { outcome, before, after } = choice;
  if (after !== before) {
    done.push(auditEvent(operator, outcome === 'reassigned' ? 'reassign' : 'import', 'done', subjectOf(before, after)));
  }
  return choice;
}

function decide(
  { services, signature }: Operator,
  before: ResourceRecord | undefined,
  found: Import,
  { platform, reassign }: ImportOrder,
): Choice {
  const now = services.clock.now();
  const decision = importInstance(
    before,
    found,
    signature,
    contextFor(services, brokerNamed(services, found.resource.broker), undefined),
  );
  if (!('refused' in decision)) return { outcome: isReady(decision) ? 'imported' : 'left', before, after: decision };
  if (!before) throw new Error(`An unknown instance was not imported: ${decision.refused}.`);

  const sameId = before.instanceId === found.resource.instanceId;
  if (before.owner === platform) {
    const safe = sameId && isReady(before) && !isUnclaimed(before);
    return { outcome: safe ? 'known' : 'left', before, after: before };
  }
  // The platform that began an operation must be able to learn how it ends.
  if (!reassign || !sameId || running(before) || isGone(before)) return { outcome: 'left', before, after: before };
  return { outcome: 'reassigned', before, after: changeOwner(before, platform, signature, now) };
}

async function reassignBindings(
  operator: Operator,
  instance: ResourceRecord,
  dryRun: boolean | undefined,
  done: AuditEvent[],
): Promise<number> {
  const { services, signature } = operator;
  const others = (await bindingsOf(services, instance)).filter(({ owner }) => owner !== instance.owner);
  for (const binding of dryRun ? [] : others) {
    const after = await updateRecord(
      services,
      binding,
      (record) => record && changeOwner(record, instance.owner, signature, services.clock.now()),
    );
    if (after) done.push(auditEvent(operator, 'reassign', 'done', subjectOf(binding, after)));
  }
  return others.length;
}
