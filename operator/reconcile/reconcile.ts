import type { Catalog } from '../../functions/catalog/catalog.ts';
import type { Broker } from '../../functions/config/config.ts';
import type { Services } from '../../functions/shared/services.ts';
import { batchesOf } from '../../functions/support/batches.ts';
import { NO_RECORD, stampOf } from '../import-one.ts';
import type { Inventory, Listed } from '../inventory/inventory.ts';
import { READ_AT_ONCE } from '../records.ts';
import { catalogOf, type Fetched, fetchAll, isFetchable, serviceOf } from './ask-broker.ts';
import { askPlatform } from './ask-platform.ts';
import { differenceOf, isSettled, keyOf, planDifference, readRecords, type Seen, unknownIn } from './compare.ts';
import { type Findings, noteUnchecked, type Progress } from './findings.ts';
import { findOrphans } from './orphans.ts';
import type { PlatformApi } from './platforms/platform.ts';

export interface ReconcileOrder {
  /** With its login. */
  broker: Broker;
  platform: string;
  source: { api: PlatformApi } | { files: Inventory & { bindingsAlone: boolean }; withBindings: boolean };
  /** Fetches a second. With 0 the broker is asked only for its catalog. */
  rate: number;
}

export interface Reconciled extends Findings {
  inventory: Inventory;
  records: Map<string, Seen>;
  /** Every binding of the inventory's instances is in it. */
  allBindings: boolean;
}

/** Compares platform, records and broker. It changes nothing anywhere. */
export async function reconcile(services: Services, order: ReconcileOrder, progress: Progress): Promise<Reconciled> {
  const { broker, platform, source } = order;
  // The records come first. One that has the same stamp at the end did not change while the others were asked.
  const records = await readRecords(services, broker.name, (count) => progress('records read', count));
  const paused = (await services.store.pauseOf(broker.name)) !== undefined;
  const { catalog, problem } = await catalogOf(services, broker);
  const listing = (count: number): void => progress('listed by the platform', count);
  const inventory =
    'files' in source
      ? source.files
      : await askPlatform(source.api, broker, planIds(catalog, records, problem), listing);

  const findings: Findings = { differences: [], unchecked: [], changedMeanwhile: 0 };
  const settled: Listed[] = [];
  for (const listed of [...inventory.instances, ...inventory.bindings]) {
    listed.serviceId = serviceOf(catalog, listed);
    const seen = records.get(keyOf(listed));
    const unknown = unknownIn(listed, seen, { platform, paused });
    if (unknown) findings.differences.push(unknown);
    else if (isSettled(listed, seen)) settled.push(listed);
  }
  const coverage =
    'files' in source
      ? { instances: !source.files.bindingsAlone, bindings: source.withBindings }
      : { instances: true, bindings: true, api: source.api };
  const complete = await findOrphans(findings, inventory, records, { platform, ...coverage }, progress);

  const asking = { services, broker, records, catalog, problem, rate: order.rate };
  await compareWithBroker(findings, settled, asking, progress);
  await dropChanged(findings, services, broker, records);
  return { ...findings, inventory, records, allBindings: complete && coverage.bindings };
}

function planIds(catalog: Catalog | undefined, records: Map<string, Seen>, problem?: string): Set<string> {
  const ids = new Set([...(catalog?.offerings.values() ?? [])].flatMap(({ plans }) => [...plans.keys()]));
  for (const { planId, standing } of records.values()) if (planId && standing === 'ready') ids.add(planId);
  if (!catalog) throw new Error(`The broker's catalog says which plans to ask for, and can't be had: ${problem}.`);
  return ids;
}

interface Asking {
  services: Services;
  broker: Broker;
  records: Map<string, Seen>;
  catalog?: Catalog;
  /** Why the broker gave no catalog. */
  problem?: string;
  rate: number;
}

async function compareWithBroker(findings: Findings, settled: Listed[], asking: Asking, progress: Progress) {
  const { services, broker, records, catalog, problem, rate } = asking;
  const unchecked = (why: string, failed: boolean): void => noteUnchecked(findings, { kind: 'vanished', why, failed });
  const compare = (listed: Listed, fetched?: Fetched): void => {
    const seen = records.get(keyOf(listed));
    const plan = seen && planDifference(listed, seen, fetched?.kind === 'found' ? fetched.planId : undefined);
    if (fetched?.kind === 'absent') findings.differences.push(differenceOf('vanished', listed, seen));
    else if (plan) findings.differences.push(plan);
    if (fetched && 'why' in fetched) unchecked(`The broker gave no clear answer: ${fetched.why}.`, true);
  };

  const listedBy = new Map<Listed, Listed>();
  for (const listed of settled) {
    const { instanceId, bindingId } = listed;
    const instance = records.get(keyOf({ instanceId }));
    const planId = listed.planId ?? instance?.planId;
    const serviceId = serviceOf(catalog, { instanceId, serviceId: listed.serviceId ?? instance?.serviceId, planId });
    const resource = { instanceId, bindingId, serviceId, planId };
    const noun = bindingId === undefined ? 'instances' : 'bindings';
    if (rate === 0) unchecked('The broker was not asked, with --rate 0.', false);
    else if (!catalog || problem) unchecked(`The broker could not be asked: ${problem}.`, true);
    else if (!isFetchable(catalog, resource))
      unchecked(`The broker's catalog offers no fetch of these ${noun}.`, false);
    else {
      listedBy.set(resource, listed);
      continue;
    }
    compare(listed);
  }
  let count = 0;
  await fetchAll(services, broker, [...listedBy.keys()], {
    perSecond: rate,
    onFetched(resource, fetched) {
      compare(listedBy.get(resource) ?? resource, fetched);
      progress('fetched from the broker', ++count, listedBy.size);
    },
  });
}

async function dropChanged(findings: Findings, { store }: Services, { name }: Broker, records: Map<string, Seen>) {
  for (const batch of batchesOf(findings.differences.splice(0), READ_AT_ONCE)) {
    const reads = await store.readMany(
      batch.map(({ instanceId, bindingId }) => ({ broker: name, instanceId, bindingId })),
    );
    const kept = batch.filter(
      (each, index) => stampOf(reads[index]?.record) === (records.get(keyOf(each))?.stamp ?? NO_RECORD),
    );
    findings.differences.push(...kept);
    findings.changedMeanwhile += batch.length - kept.length;
  }
}
