import { ManagedPolicy, type PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { Permissions } from './permissions.ts';

/** What to attach to the people who run `osb-guard … --stack`. Each policy is complete by itself. */
export class OperatorPolicies extends Construct {
  readonly reading: ManagedPolicy;
  readonly acting: ManagedPolicy;

  constructor(scope: Construct, id: string, may: Permissions) {
    super(scope, id);
    const read = (): PolicyStatement[] => [
      may.readStack(),
      ...may.table('GetItem', 'BatchGetItem', 'Query', 'Scan'),
      may.queryIndexes(),
      may.executions('DescribeExecution', 'GetExecutionHistory'),
    ];
    this.reading = new ManagedPolicy(this, 'Reading', {
      description: 'osb-guard: status, list and show. Opens no sealed body.',
      statements: read(),
    });
    this.acting = new ManagedPolicy(this, 'Acting', {
      description: 'osb-guard: every operator command. Can open sealed bodies, credentials among them.',
      statements: [
        ...read(),
        ...may.table('PutItem', 'DeleteItem', 'DescribeTable'),
        ...may.keyRingAnd([]),
        may.startExecutions(),
        may.wakeExecutions(),
        may.writeAuditLog(),
      ],
    });
    may.acknowledgeExecutions(this);
    may.acknowledgeWaking(this.acting);
  }
}
