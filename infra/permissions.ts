import { Aws, Validations } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';
import { TABLE } from '../functions/store/table.ts';
import { arn, MACHINES, type Names } from './names.ts';
import type { Storage } from './storage.ts';

type TableAction = 'GetItem' | 'BatchGetItem' | 'Query' | 'Scan' | 'PutItem' | 'DeleteItem' | 'DescribeTable';

/** What the first use of a table takes, besides a get and a put: its identity, and one survey of what it holds. */
export const FIRST_USE = ['DescribeTable', 'Scan'] as const;

/** The statements from which every role and policy is put together. The CDK's own grants give more than is called. */
export class Permissions {
  private readonly tableArn: string;

  constructor(
    private readonly names: Names,
    private readonly storage: Storage,
    private readonly encryptionKey: IKey | undefined,
  ) {
    this.tableArn = arn('dynamodb', `table/${storage.tableName}`);
  }

  table(...actions: TableAction[]): PolicyStatement[] {
    const statement = allow(
      actions.map((action) => `dynamodb:${action}`),
      [this.tableArn],
    );
    return [statement, ...this.decryptThrough('dynamodb')];
  }

  queryIndexes(): PolicyStatement {
    const indexArns = Object.keys(TABLE.indexes).map((index) => `${this.tableArn}/index/${index}`);
    return allow(['dynamodb:Query'], indexArns);
  }

  keyRing(): PolicyStatement[] {
    return [
      allow(['secretsmanager:GetSecretValue'], [this.storage.keyRingArn]),
      ...this.decryptThrough('secretsmanager'),
    ];
  }

  startExecutions(): PolicyStatement {
    const machineArns = MACHINES.map((kind) => this.names.machineArn(kind));
    return allow(['states:StartExecution'], machineArns);
  }

  /** Ends an execution's wait for a place. */
  wakeExecutions(): PolicyStatement {
    return allow(['states:SendTaskSuccess'], ['*']);
  }

  /** Tells cdk-nag why that statement names no resource. */
  acknowledgeWaking(scope: Construct): void {
    Validations.of(scope).acknowledge({
      id: 'AwsSolutions-IAM5[Resource::*]',
      reason: "SendTaskSuccess names no resource. It needs a task token, and the guard's are only in its table.",
    });
  }

  executions(...actions: ('DescribeExecution' | 'GetExecutionHistory')[]): PolicyStatement {
    return allow(
      actions.map((action) => `states:${action}`),
      MACHINES.map((kind) => this.names.executionsArn(kind)),
    );
  }

  /** Tells cdk-nag why the policies under `scope` name executions with a wildcard. */
  acknowledgeExecutions(scope: Construct): void {
    const prefix = 'arn:<AWS::Partition>:states:<AWS::Region>:<AWS::AccountId>:execution';
    for (const kind of MACHINES) {
      Validations.of(scope).acknowledge({
        id: `AwsSolutions-IAM5[Resource::${prefix}:${this.names.machine(kind)}:*]`,
        reason: "Executions are named as they start. The wildcard covers only those of the guard's own machine.",
      });
    }
  }

  readStack(): PolicyStatement {
    return allow(['cloudformation:DescribeStacks', 'cloudformation:GetTemplate'], [Aws.STACK_ID]);
  }

  readMetrics(): PolicyStatement {
    return allow(['cloudwatch:GetMetricData'], ['*']);
  }

  writeAuditLog(): PolicyStatement {
    return writeLog(this.storage.auditLog.logGroupArn);
  }

  /** Both services use a customer's key in the name of their caller. */
  private decryptThrough(service: string): PolicyStatement[] {
    if (!this.encryptionKey) return [];
    const statement = allow(['kms:Decrypt'], [this.encryptionKey.keyArn]);
    statement.addCondition('StringEquals', { 'kms:ViaService': `${service}.${Aws.REGION}.amazonaws.com` });
    return [statement];
  }
}

export function writeLog(logGroupArn: string): PolicyStatement {
  return allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [logGroupArn]);
}

export function allow(actions: string[], resources: string[]): PolicyStatement {
  return new PolicyStatement({ actions, resources });
}
