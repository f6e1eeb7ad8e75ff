import { DescribeExecutionCommand, GetExecutionHistoryCommand, SFNClient } from '@aws-sdk/client-sfn';
import type { Execution, ResourceRecord } from '../../functions/lifecycle/index.ts';
import { executionArn } from '../../functions/shared/step-functions.ts';
import { errorName } from '../../functions/support/text.ts';
import { iso } from '../words.ts';
import { PATIENT, type Target } from './target.ts';

export interface ExecutionView extends Pick<Execution, 'machine' | 'name'> {
  startedAt: string;
  arn: string;
  /** Step Functions' own, `NOT_FOUND` once it has forgotten the execution, or `UNKNOWN` if it could not be asked. */
  status: string;
  link?: string;
  /** The latest that it entered, where there is no console to link to. */
  states?: string[];
}

const EVENTS_READ = 200;

/** The executions that the timeline still names, oldest first. */
export function executionsOf(target: Target, record: ResourceRecord): Promise<ExecutionView[]> {
  const client = new SFNClient({ ...PATIENT, ...target.settings.aws?.sfn });
  const named = [...record.timeline, record].flatMap(({ execution }) => execution ?? []);
  const distinct = new Map(named.map((execution) => [execution.name, execution]));
  return Promise.all(
    [...distinct.values()].map(async (execution) => {
      const { machine, name, startedAt } = execution;
      const arn = executionArn(target.settings.stateMachineArns, execution);
      const link = target.linkTo?.(arn);
      const view = { machine, name, startedAt: iso(startedAt), arn, link };
      try {
        const { status = 'UNKNOWN' } = await client.send(new DescribeExecutionCommand({ executionArn: arn }));
        return { ...view, status, states: link ? undefined : await statesOf(client, arn) };
      } catch (error) {
        // The record is the truth, and is worth showing while Step Functions is down.
        return { ...view, status: errorName(error) === 'ExecutionDoesNotExist' ? 'NOT_FOUND' : 'UNKNOWN' };
      }
    }),
  );
}

async function statesOf(client: SFNClient, executionArn: string): Promise<string[]> {
  const latest = { executionArn, reverseOrder: true, maxResults: EVENTS_READ, includeExecutionData: false };
  const { events = [] } = await client.send(new GetExecutionHistoryCommand(latest));
  return events
    .filter(({ type }) => type !== 'ChoiceStateEntered')
    .flatMap(({ stateEnteredEventDetails }) => stateEnteredEventDetails?.name ?? [])
    .reverse();
}
