import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Execution } from './execution.ts';
import type { Executions } from './executions.ts';
import { toHistoryEvent } from './history.ts';
import { ServiceError } from './service-error.ts';

const DEFAULT_PAGE = 100;
const paging = { maxResults: z.int().min(0).max(1000).optional(), nextToken: z.string().optional() };

type Action = (executions: Executions, request: unknown) => object;

function action<Request>(shape: z.ZodType<Request>, run: (executions: Executions, request: Request) => object): Action {
  return (executions, request) => {
    const parsed = shape.safeParse(request);
    if (!parsed.success) throw new ServiceError('ValidationException', z.prettifyError(parsed.error));
    return run(executions, parsed.data);
  };
}

/** The calls of the Step Functions API that the guard and its tests make. */
export const ACTIONS: Record<string, Action> = {
  StartExecution: action(
    z.object({ stateMachineArn: z.string(), name: z.string().default(randomUUID), input: z.string().default('{}') }),
    (executions, { stateMachineArn, name, input }) => {
      const { executionArn, startDate } = summary(executions.start(stateMachineArn, name, input));
      return { executionArn, startDate };
    },
  ),

  DescribeExecution: action(z.object({ executionArn: z.string() }), (executions, { executionArn }) => {
    const execution = executions.get(executionArn);
    return { ...summary(execution), input: execution.input, output: execution.output, ...execution.failure };
  }),

  SendTaskSuccess: action(
    z.object({ taskToken: z.string(), output: z.string() }),
    (executions, { taskToken, output }) => {
      executions.succeed(taskToken, output);
      return {};
    },
  ),

  StopExecution: action(
    z.object({ executionArn: z.string(), error: z.string().optional(), cause: z.string().optional() }),
    (executions, { executionArn, error, cause }) => {
      const execution = executions.get(executionArn);
      execution.stop({ error, cause });
      return { stopDate: summary(execution).stopDate };
    },
  ),

  ListExecutions: action(
    z.object({ stateMachineArn: z.string(), statusFilter: z.string().optional(), ...paging }),
    (executions, { stateMachineArn, statusFilter, maxResults, nextToken }) => {
      const after = readToken(nextToken) ?? Infinity;
      const rest = executions
        .list(stateMachineArn)
        .filter(({ id, status }) => id < after && status === (statusFilter ?? status));
      const { items, ...next } = page(rest, maxResults);
      return { executions: items.map(summary), ...next };
    },
  ),

  GetExecutionHistory: action(
    z.object({
      executionArn: z.string(),
      reverseOrder: z.boolean().default(false),
      includeExecutionData: z.boolean().default(true),
      ...paging,
    }),
    (executions, { executionArn, reverseOrder, includeExecutionData, maxResults, nextToken }) => {
      const { entries } = executions.get(executionArn).history;
      const after = readToken(nextToken);
      const rest = reverseOrder
        ? entries.filter(({ id }) => id < (after ?? Infinity)).reverse()
        : entries.filter(({ id }) => id > (after ?? 0));
      const { items, ...next } = page(rest, maxResults);
      return { events: items.map((entry) => toHistoryEvent(entry, includeExecutionData)), ...next };
    },
  ),
};

function summary({ arn, machine, name, status, startedAt, stoppedAt }: Execution): Record<string, unknown> {
  const dates = { startDate: startedAt / 1000, stopDate: stoppedAt && stoppedAt / 1000 };
  return { executionArn: arn, stateMachineArn: machine.arn, name, status, ...dates };
}

/** The token is the last id given, so that pages stay true while items come and go. */
function page<Item extends { id: number }>(rest: Item[], maxResults = 0): { items: Item[]; nextToken?: string } {
  const items = rest.slice(0, maxResults || DEFAULT_PAGE);
  return items.length < rest.length ? { items, nextToken: String(items.at(-1)?.id) } : { items };
}

function readToken(token: string | undefined): number | undefined {
  if (token === undefined) return undefined;
  if (!/^\d+$/.test(token)) throw new ServiceError('InvalidToken', 'Invalid Token');
  return Number(token);
}
