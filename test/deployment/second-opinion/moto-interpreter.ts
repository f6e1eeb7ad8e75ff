import { createServer, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import type { DescribeExecutionOutput, GetExecutionHistoryOutput, StartExecutionInput } from '@aws-sdk/client-sfn';
import { REGION } from '../../../local/aws-account.ts';
import { listen, shutDown } from '../../../local/loopback.ts';
import type { Backend } from '../support/aws-gateway.ts';
import type { StartInterpreter } from '../support/deployment.ts';
import { startMoto } from './moto.ts';

export interface Run {
  machine: string;
  status?: string;
  error?: string;
  /** The states that it entered, in order. */
  states: string[];
}

interface Started {
  machine: string;
  account: string;
  executionArn: Promise<string>;
}

/** Runs the guard's executions on moto's own interpreter of the States Language. */
export class MotoInterpreter {
  readonly #started = new Map<string, Started>();
  #endpoint = '';

  readonly start: StartInterpreter = async (definitions, worker) => {
    const lambda = lambdaEndpoint(worker);
    const moto = await startMoto(new URL(await listen(lambda)).port);
    this.#endpoint = moto.endpoint;
    await fetch(`${moto.endpoint}/moto-api/config`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ stepfunctions: { execute_state_machine: true } }),
    });

    const backend: Backend = async (action, body) => {
      if (action !== 'StartExecution') throw new Error(`These lifecycles were not expected to call ${action}.`);
      const { executionArn } = this.#startOnce(definitions, JSON.parse(body));
      return [200, JSON.stringify({ executionArn: await executionArn })];
    };
    return { backend, close: () => moto.stop().then(() => shutDown(lambda)) };
  };

  runs(): Promise<Run[]> {
    const runs = [...this.#started.values()].map(async ({ machine, account, executionArn }) => {
      const input = { executionArn: await executionArn };
      const { status } = await this.#call<DescribeExecutionOutput>(account, 'DescribeExecution', input);
      const { events = [] } = await this.#call<GetExecutionHistoryOutput>(account, 'GetExecutionHistory', input);
      const states = events.flatMap((event) => event.stateEnteredEventDetails?.name ?? []);
      return { machine, status, error: events.at(-1)?.executionFailedEventDetails?.error, states };
    });
    return Promise.all(runs);
  }

  /** moto can run only one execution in an account, so each gets an account of its own. */
  #startOnce(definitions: Record<string, string>, input: StartExecutionInput): Started {
    const machine = input.stateMachineArn?.split(':').at(-1) ?? '';
    const account = String(100_000_000_000 + this.#started.size);
    const run = async (): Promise<string> => {
      const created = { name: machine, definition: definitions[machine], roleArn: `arn:aws:iam::${account}:role/any` };
      const { stateMachineArn } = await this.#call<StartExecutionInput>(account, 'CreateStateMachine', created);
      const start = { ...input, stateMachineArn };
      return (await this.#call<{ executionArn: string }>(account, 'StartExecution', start)).executionArn;
    };
    const key = `${machine}:${input.name}`;
    const started = this.#started.get(key) ?? { machine, account, executionArn: run() };
    this.#started.set(key, started);
    return started;
  }

  async #call<Output>(account: string, action: string, input: object): Promise<Output> {
    const headers = {
      // moto finds the service and region here, and checks no signature.
      authorization: `AWS4-HMAC-SHA256 Credential=dummy/20260101/${REGION}/states/aws4_request`,
      'content-type': 'application/x-amz-json-1.0',
      'x-amz-target': `AWSStepFunctions.${action}`,
      'x-moto-account-id': account,
    };
    const response = await fetch(this.#endpoint, { method: 'POST', headers, body: JSON.stringify(input) });
    if (!response.ok) throw new Error(`moto answered ${action} with ${response.status}: ${await response.text()}`);
    return (await response.json()) as Output;
  }
}

/** Lambda's Invoke, for the one function that the machines call. */
function lambdaEndpoint(worker: (event: unknown) => Promise<unknown>): Server {
  return createServer(async (request, response) => {
    try {
      response.end(JSON.stringify(await worker(await json(request))));
    } catch (error) {
      const { name: errorType, message: errorMessage } = error as Error;
      response.setHeader('x-amz-function-error', 'Unhandled').end(JSON.stringify({ errorType, errorMessage }));
    }
  });
}
