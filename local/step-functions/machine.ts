import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StateMachine, type StateMachineDefinition } from 'aws-local-stepfunctions';
import { ACCOUNT, REGION } from '../aws-account.ts';
import { packageRoot } from '../package-root.ts';

export const WORKER_ARN = `arn:aws:lambda:${REGION}:${ACCOUNT}:function:osb-guard-worker`;

export const INVOKE_AND_WAIT_ARN = 'arn:aws:states:::lambda:invoke.waitForTaskToken';

const LAMBDA_TIMEOUT_SECONDS = 900;

// The interpreter needs `Promise.withResolvers`, which Node 20 lacks.
(Promise as { withResolvers?: () => object }).withResolvers ??= () => {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { promise, ...resolvers };
};

export interface Machine {
  name: string;
  arn: string;
  interpreter: StateMachine;
  /** The interpreter finds a task's handler by the name of its state. */
  taskStates: string[];
  /** Those of them that invoke the worker and then wait on a task token. */
  tokenStates: string[];
}

export type GuardMachines = Record<'create' | 'update' | 'delete', Machine>;

export function buildMachine(name: string, asl: string): Machine {
  // CloudFormation's placeholders.
  const filled = asl
    .replaceAll(/\$\{WorkerArn}/g, WORKER_ARN)
    .replaceAll(/\$\{InvokeAndWaitArn}/g, INVOKE_AND_WAIT_ARN);
  const definition: StateMachineDefinition = JSON.parse(filled);
  const tokenStates: string[] = [];
  const taskStates: string[] = [];
  for (const [stateName, state] of Object.entries(definition.States)) {
    if (state.Type !== 'Task') continue;
    taskStates.push(stateName);
    if (state.Resource === INVOKE_AND_WAIT_ARN) tokenStates.push(stateName);
    // The interpreter looks for the timeout in the task's parameters, where AWS looks in the state's input.
    if (state.TimeoutSecondsPath && state.Parameters) {
      state.Parameters = { ...(state.Parameters as object), 'TimeoutSeconds.$': state.TimeoutSecondsPath };
      state.TimeoutSecondsPath = '$.TimeoutSeconds';
    }
    // Left alone, the interpreter would end a task after a minute, where AWS lets the function run out.
    if (!state.TimeoutSecondsPath) state.TimeoutSeconds ??= LAMBDA_TIMEOUT_SECONDS;
  }
  return {
    name,
    arn: `arn:aws:states:${REGION}:${ACCOUNT}:stateMachine:${name}`,
    // The tests validate the shipped files, which spares every start the half second that it takes.
    interpreter: new StateMachine(definition, { validationOptions: { noValidate: true } }),
    taskStates,
    tokenStates,
  };
}

let built: GuardMachines | undefined;

/** The files that get deployed, built once for each process. */
export function guardMachines(): GuardMachines {
  const load = (kind: keyof GuardMachines): Machine =>
    buildMachine(`osb-guard-${kind}`, readFileSync(join(packageRoot, 'state-machines', `${kind}.asl.json`), 'utf8'));
  built ??= { create: load('create'), update: load('update'), delete: load('delete') };
  return built;
}
