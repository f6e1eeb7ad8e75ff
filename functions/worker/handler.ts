import { connect } from '../shared/connect.ts';
import { lambdaSettings } from '../shared/environment.ts';
import type { Run, TaskEvent } from '../shared/executions.ts';
import type { KeepActive } from '../shared/keep-active.ts';
import { runTask } from './run-task.ts';

const services = connect(lambdaSettings());

export async function handler(event: TaskEvent | KeepActive): Promise<Run | undefined> {
  return 'keepActive' in event ? undefined : runTask(services, event);
}
