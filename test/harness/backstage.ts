import { type AttributeValue, DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import {
  DescribeExecutionCommand,
  type DescribeExecutionOutput,
  type HistoryEvent,
  paginateGetExecutionHistory,
  paginateListExecutions,
  SFNClient,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { resourceId, type Target } from '../../local/demo-broker/ledger.ts';
import type { RuntimeInfo } from '../../local/runtime-file.ts';

export interface SeenExecution extends DescribeExecutionOutput {
  machine: string;
  history: HistoryEvent[];
  /** The states that it entered, in order. */
  states: string[];
}

/** The table and the executions, as the SDK's clients see them. */
export class Backstage {
  readonly dynamodb: DynamoDBClient;
  readonly sfn: SFNClient;
  readonly #runtime: RuntimeInfo;

  constructor(runtime: RuntimeInfo) {
    this.#runtime = runtime;
    this.dynamodb = new DynamoDBClient(runtime.aws.dynamodb);
    this.sfn = new SFNClient(runtime.aws.sfn);
  }

  /** Every item in the table, as it is stored. */
  async scan(): Promise<Record<string, AttributeValue>[]> {
    const items: Record<string, AttributeValue>[] = [];
    const input = { TableName: this.#runtime.tableName, ConsistentRead: true };
    for await (const page of paginateScan({ client: this.dynamodb }, input)) items.push(...(page.Items ?? []));
    return items;
  }

  /** All executions, or those of one resource, oldest first. */
  async executions(target?: Target): Promise<SeenExecution[]> {
    const seen: SeenExecution[] = [];
    for (const [machine, stateMachineArn] of Object.entries(this.#runtime.stateMachineArns)) {
      const ofMachine: SeenExecution[] = [];
      for await (const page of paginateListExecutions({ client: this.sfn }, { stateMachineArn })) {
        for (const { executionArn } of page.executions ?? []) {
          const described = await this.sfn.send(new DescribeExecutionCommand({ executionArn }));
          if (target && !concerns(described.input, target)) continue;
          const history = await this.#history(executionArn);
          const states = history.flatMap((event) => event.stateEnteredEventDetails?.name ?? []);
          ofMachine.unshift({ ...described, machine, history, states });
        }
      }
      seen.push(...ofMachine);
    }
    return seen.sort((a, b) => Number(a.startDate) - Number(b.startDate));
  }

  /** Stops an execution, as someone might in the console. */
  async stop({ executionArn }: SeenExecution): Promise<void> {
    await this.sfn.send(new StopExecutionCommand({ executionArn }));
  }

  close(): void {
    this.dynamodb.destroy();
    this.sfn.destroy();
  }

  async #history(executionArn: string | undefined): Promise<HistoryEvent[]> {
    const events: HistoryEvent[] = [];
    for await (const page of paginateGetExecutionHistory({ client: this.sfn, pageSize: 1000 }, { executionArn })) {
      events.push(...(page.events ?? []));
    }
    return events;
  }
}

/** Finds the ids wherever they are nested in the input. */
function concerns(input: string | undefined, target: Target): boolean {
  const found: Record<string, unknown> = {};
  JSON.parse(input ?? '{}', (key, value) => {
    if (key === 'instanceId' || key === 'bindingId') found[key] = value || undefined;
    return value;
  });
  const { instanceId, bindingId } = resourceId(target);
  return found.instanceId === instanceId && found.bindingId === bindingId;
}
