import { Validations } from 'aws-cdk-lib';
import { ManagedPolicy, type PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { allow, type Permissions } from './permissions.ts';

/** What to attach to the people who run `osb-guard … --stack`. Each policy is complete by itself. */
export class OperatorPolicies extends Construct {
  readonly reading: ManagedPolicy;
  readonly acting: ManagedPolicy;

  constructor(scope: Construct, id: string, may: Permissions, { api, topic }: { api: IFunction; topic: ITopic }) {
    super(scope, id);
    const read = (): PolicyStatement[] => [
      may.readStack(),
      ...may.table('GetItem', 'BatchGetItem', 'Query', 'Scan'),
      may.queryIndexes(),
      may.executions('DescribeExecution', 'GetExecutionHistory'),
      may.readMetrics(),
    ];
    // A new description would replace the policy, which fails while it is attached to anyone.
    this.reading = new ManagedPolicy(this, 'Reading', {
      description: 'osb-guard: status, list and show. Opens no sealed body.',
      statements: read(),
    });
    this.acting = new ManagedPolicy(this, 'Acting', {
      description: 'osb-guard: every operator command. Can open sealed bodies, credentials among them.',
      statements: [
        ...read(),
        ...may.table('PutItem', 'DeleteItem', 'DescribeTable'),
        ...may.keyRing(),
        may.startExecutions(),
        may.wakeExecutions(),
        may.writeAuditLog(),
        allow(['lambda:InvokeFunction'], [api.functionArn]),
        allow(['sns:ListSubscriptionsByTopic'], [topic.topicArn]),
      ],
    });
    may.acknowledgeExecutions(this);
    Validations.of(this).acknowledge({
      id: 'AwsSolutions-IAM5[Resource::*]',
      reason: 'GetMetricData and SendTaskSuccess name no resource.',
    });
  }
}
