import {
  type Context,
  describeCause,
  describeFailure,
  describeStep,
  findOperation,
  leakOf,
  pollCauseOf,
  type ResourceRecord,
} from '../lifecycle/index.ts';
import type { Run, TaskReport } from '../shared/executions.ts';
import type { LogFields, Telemetry } from '../telemetry/telemetry.ts';

/** Passes everything on, and keeps what is logged of each call to the broker. */
export function notingCalls(telemetry: Telemetry, calls: LogFields[]): Telemetry {
  return {
    log(event, fields) {
      if (event === 'brokerCall') calls.push(fields);
      telemetry.log(event, fields);
    },
    measure: (metrics, broker) => telemetry.measure(metrics, broker),
  };
}

/** For the execution's history. Of a look-up and the PUT that follows it, the PUT is the news. */
export function reportTask(record: ResourceRecord, run: Run, calls: LogFields[], { now }: Context): TaskReport {
  const call = calls.findLast(({ method }) => method !== 'GET') ?? calls.at(-1);
  return {
    attempt: findOperation(record, run.operationId)?.attempts,
    call: call && `${call.method} ${call.endpoint}`,
    verdict: call?.verdict,
    status: call?.status,
    summary: [...whatHappened(record, run, call), whatComesNext(record, run, now)].join(' '),
  };
}

function whatHappened(record: ResourceRecord, { operationId }: Run, call: LogFields | undefined): string[] {
  const operation = findOperation(record, operationId);
  const { work } = record;
  if (operation?.is === 'ended') {
    const { state } = operation.outcome;
    const why = state === 'succeeded' ? undefined : describeFailure(operation, () => undefined);
    const trouble = work?.cause && `The clean-up's latest trouble: ${describeCause(work.cause)}`;
    return [`The ${operation.kind} ${state === 'rejected' ? 'was rejected' : state}.`, why || [], trouble || []].flat();
  }
  if (work?.step.is === 'poll') return [describeCause(pollCauseOf(record) ?? { reason: 'Accepted' })];
  const cause = work?.cause ?? operation?.lastCause ?? operation?.firstCause;
  if (!cause) return [];
  const fresh = call && call.status === cause.status;
  return [`${fresh ? '' : 'Earlier: '}${describeCause(cause)}`];
}

function whatComesNext(record: ResourceRecord, run: Run, now: number): string {
  const { execution, work } = record;
  if (work && execution?.name !== run.execution) return `Execution ${execution?.name} has the work now.`;
  const leak = leakOf(record);
  return leak && !work ? `It is listed as leaked. ${describeCause(leak)}` : `${describeStep(record, now)}.`;
}
