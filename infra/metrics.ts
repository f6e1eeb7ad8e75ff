import { Duration } from 'aws-cdk-lib';
import { MathExpression, Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { METRIC_NAMESPACE, type METRICS } from '../functions/telemetry/telemetry.ts';

export type MetricOf = (name: keyof typeof METRICS, statistic: string, periodMinutes: number) => Metric;

export interface Query {
  name: keyof typeof METRICS;
  statistic: 'SUM' | 'AVG' | 'MAX';
  periodMinutes: number;
}

/** A series for each broker that has data, highest first. It costs nothing for a broker that is idle. */
export function byBroker(
  deployment: string,
  { name, statistic, periodMinutes }: Query,
  limit?: number,
): MathExpression {
  const from = `SCHEMA("${METRIC_NAMESPACE}", Broker, Deployment) WHERE Deployment = '${deployment}'`;
  const order = `GROUP BY Broker ORDER BY ${statistic}() DESC${limit ? ` LIMIT ${limit}` : ''}`;
  const expression = `SELECT ${statistic}(${name}) FROM ${from} ${order}`;
  return new MathExpression({ expression, period: Duration.minutes(periodMinutes), label: '' });
}

/** CloudWatch judges by the last periods that had data, however long ago. This makes every period count. */
export function withZeros(metric: Metric): MathExpression {
  return new MathExpression({
    expression: 'FILL(m, 0)',
    usingMetrics: { m: metric },
    period: metric.period,
    label: metric.metricName,
  });
}

/** The guard's own metrics: those of one broker, or of the whole deployment. */
export function metricsOf(deployment: string, broker?: string): MetricOf {
  return (metricName, statistic, periodMinutes) =>
    new Metric({
      namespace: METRIC_NAMESPACE,
      metricName,
      dimensionsMap: { Deployment: deployment, ...(broker !== undefined && { Broker: broker }) },
      statistic,
      period: Duration.minutes(periodMinutes),
    });
}
