import { connect } from '../shared/connect.ts';
import { lambdaSettings } from '../shared/environment.ts';
import type { Run, TaskEvent } from '../shared/executions.ts';
import type { KeepActive } from '../shared/keep-active.ts';
import { checkWorker, type WorkerReport } from './check.ts';
import { runTask } from './run-task.ts';

const services = connect(lambdaSettings());

export async function handler(event: TaskEvent | KeepActive): Promise<Run | WorkerReport | undefined> {
  if ('keepActive' in event) return undefined;
  return event.run.check ? checkWorker(connect(lambdaSettings()), event.run.check) : runTask(services, event);
}
