import { Duration } from 'aws-cdk-lib';
import { Alarm, type AlarmProps, ComparisonOperator, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { metricsOf } from './metrics.ts';

/** By default an alarm fires on one period with a value of 1 or more, and no data is good news. */
type Rule = Pick<AlarmProps, 'metric'> & Partial<AlarmProps>;

/** Every sweep reports these. While the sweeper is silent they keep their state, rather than report a leak as gone. */
const STANDING = { treatMissingData: TreatMissingData.IGNORE };

export interface AlarmsProps {
  readonly deployment: string;
  readonly brokers: string[];
  readonly functions: Record<string, IFunction>;
  readonly topic: ITopic;
}

/** Each kind of alarm has an entry of the same name in docs/alarms.md. */
export class Alarms extends Construct {
  readonly all: Alarm[] = [];

  constructor(
    scope: Construct,
    id: string,
    private readonly props: AlarmsProps,
  ) {
    super(scope, id);
    for (const broker of props.brokers) this.watchBroker(broker);
    for (const [name, lambda] of Object.entries(props.functions)) this.watchFunction(name, lambda);

    const metric = metricsOf(props.deployment);
    this.add('guard-errors', undefined, 'The guard met errors of its own, and answered 503 or skipped a record.', {
      metric: metric('Errors', 'Sum', 5),
    });
    this.add('key-ring-mismatch', undefined, 'The key ring does not match the table: every change gets 503.', {
      metric: metric('KeyMismatches', 'Sum', 5),
    });
    this.add('sweeper-silent', undefined, 'No sweep has finished for ten minutes: lost work is not being restarted.', {
      metric: metric('Sweeps', 'Sum', 5),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 2,
      treatMissingData: TreatMissingData.BREACHING,
    });
  }

  // Each broker has its own, so that one broker's standing leak hides no other's.
  private watchBroker(broker: string): void {
    const metric = metricsOf(this.props.deployment, broker);
    this.add('leaked', broker, `Broker ${broker} may hold resources that no platform knows of.`, {
      metric: metric('Leaked', 'Maximum', 5),
      ...STANDING,
    });
    this.add('held', broker, `A create at broker ${broker} is in doubt and waits for an operator.`, {
      metric: metric('Held', 'Maximum', 5),
      ...STANDING,
    });
    this.add('overdue', broker, `Work for broker ${broker} stays overdue although the sweeper restarts it.`, {
      metric: metric('Overdue', 'Maximum', 5),
      evaluationPeriods: 3,
      ...STANDING,
    });
    // One operation at the default longest backoff makes a call every five minutes at least.
    this.add('broker-down', broker, `Broker ${broker} doesn't answer, or answers 502, 503 or 504.`, {
      metric: metric('BrokerUnreachable', 'Sum', 5),
      evaluationPeriods: 3,
    });
    this.add('login-refused', broker, `Broker ${broker} refuses the guard's login.`, {
      metric: metric('LoginRefused', 'Sum', 5),
      // A rotated secret costs one 401 before it is read again.
      threshold: 3,
    });
    // Platforms may ask for a catalog only rarely, so a single stale answer counts.
    this.add('stale-catalog', broker, `A platform got the last good copy of broker ${broker}'s catalog.`, {
      metric: metric('StaleCatalogs', 'Sum', 15),
    });
  }

  private watchFunction(name: string, lambda: IFunction): void {
    const period = Duration.minutes(5);
    this.add('function-errors', name, `The ${name} function crashed or timed out.`, {
      metric: lambda.metricErrors({ period }),
    });
    this.add('function-throttles', name, `Lambda had no concurrency left for the ${name} function.`, {
      metric: lambda.metricThrottles({ period }),
    });
  }

  private add(kind: string, subject: string | undefined, meaning: string, rule: Rule): void {
    const name = subject === undefined ? kind : `${kind}/${subject}`;
    const alarm = new Alarm(this, name, {
      alarmName: `${this.props.deployment}/${name}`,
      alarmDescription: `${meaning} What to do: docs/alarms.md#${kind} in the osb-guard package.`,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...rule,
    });
    alarm.addAlarmAction(new SnsAction(this.props.topic));
    this.all.push(alarm);
  }
}
