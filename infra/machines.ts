import { readFileSync } from 'node:fs';
import { Aws, Validations } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { MACHINES, type MachineKind, type Names } from './names.ts';
import { packageFile } from './package-files.ts';
import { allow } from './permissions.ts';

export interface MachinesProps {
  readonly names: Names;
  readonly worker: IFunction;
  readonly tracing?: boolean;
}

/** The three state machines, from the same ASL files that the local runtime runs. */
export class Machines extends Construct {
  readonly byKind: Record<MachineKind, StateMachine>;

  constructor(scope: Construct, id: string, { names, worker, tracing }: MachinesProps) {
    super(scope, id);
    const role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('states.amazonaws.com', {
        conditions: {
          StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID },
          ArnLike: { 'aws:SourceArn': MACHINES.map((kind) => names.machineArn(kind)) },
        },
      }),
    });
    role.addToPolicy(allow(['lambda:InvokeFunction'], [worker.functionArn]));

    const machine = (kind: MachineKind): StateMachine =>
      new StateMachine(this, kind, {
        stateMachineName: names.machine(kind),
        definitionBody: DefinitionBody.fromString(readFileSync(packageFile(`state-machines/${kind}.asl.json`), 'utf8')),
        definitionSubstitutions: {
          WorkerArn: worker.functionArn,
          InvokeAndWaitArn: `arn:${Aws.PARTITION}:states:::lambda:invoke.waitForTaskToken`,
        },
        tracingEnabled: tracing,
        role,
      });
    this.byKind = { create: machine('create'), update: machine('update'), delete: machine('delete') };

    Validations.of(this).acknowledge(
      {
        id: 'AwsSolutions-SF1',
        reason: "A Standard execution keeps its history for 90 days, and the worker logs each of the record's changes.",
      },
      tracing
        ? { id: 'AwsSolutions-IAM5[Resource::*]', reason: 'X-Ray actions take no resource.' }
        : { id: 'AwsSolutions-SF2', reason: 'X-Ray costs extra, and is turned on with the "tracing" option.' },
    );
  }
}
