import type { ResourceRecord } from '../lifecycle/index.ts';
import { reportError } from '../telemetry/report-error.ts';
import { firstRun } from './executions.ts';
import { fieldsOf } from './log-fields.ts';
import type { Services } from './services.ts';

/** Gives false if it failed. That loses nothing: the work is in the record, where the sweeper finds it. */
export async function startExecution(services: Services, record: ResourceRecord): Promise<boolean> {
  if (!record.execution || !record.work) return true;
  try {
    const stored = { ...record, broker: services.names.stored(record.broker) };
    await services.executions.start(record.execution, firstRun(stored, record.execution));
    return true;
  } catch (error) {
    reportError(services.telemetry, error, fieldsOf(record));
    return false;
  }
}
