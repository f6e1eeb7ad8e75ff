import { type Broker, findBroker, type Mode } from '../functions/config/config.ts';
import type { Services } from '../functions/shared/services.ts';
import { openRecords } from './records.ts';
import { type ObservedReport, observedAt } from './report-observed.ts';

export interface BrokerReport {
  broker: string;
  mode: Mode;
  observed: ObservedReport;
}

/** What has happened at each broker since a time, or for as long as the guard remembers. */
export async function reportOn(
  services: Services,
  asked: { broker?: string; since?: number },
): Promise<BrokerReport[]> {
  const { config } = services;
  const only = findBroker(config, asked.broker);
  const open = await openRecords(services, asked.broker);
  const reportFor = async (broker: Broker): Promise<BrokerReport> => {
    const records = open.filter((record) => record.broker === broker.name);
    const observed = await observedAt(services, broker, records, asked.since ?? 0);
    return { broker: broker.name, mode: broker.mode ?? 'guard', observed };
  };
  const reports = await Promise.all((only ? [only] : config.brokers).map(reportFor));
  return reports.sort(worstFirst);
}

function worstFirst({ observed: a }: BrokerReport, { observed: b }: BrokerReport): number {
  return b.failedCreatesLeft.length - a.failedCreatesLeft.length || b.duplicateCount - a.duplicateCount;
}
