import { CloudWatchClient, type MetricDataQuery, paginateGetMetricData } from '@aws-sdk/client-cloudwatch';
import { batchesOf } from '../../functions/support/batches.ts';
import { METRIC_NAMESPACE, type Metrics } from '../../functions/telemetry/telemetry.ts';
import { PATIENT } from './target.ts';

const QUERIES_PER_CALL = 500;

/** A metric's sum since a time, for each broker. */
export async function sumsOf(
  name: keyof Metrics,
  deployment: string,
  brokers: string[],
  since: number,
): Promise<Map<string, number>> {
  const sums = new Map<string, number>();
  for (const batch of batchesOf(brokers, QUERIES_PER_CALL)) {
    const queries = batch.map((broker, index) =>
      query(`m${index}`, name, { Deployment: deployment, Broker: broker }, 3600),
    );
    for (const [id, { values }] of await read(queries, since))
      sums.set(
        batch[Number(id.slice(1))] ?? '',
        values.reduce((sum, value) => sum + value, 0),
      );
  }
  return sums;
}

/** The latest minute since a time in which the deployment had this metric. */
export async function lastSeenAt(name: keyof Metrics, deployment: string, since: number): Promise<number | undefined> {
  const { times = [] } = (await read([query('m', name, { Deployment: deployment }, 60)], since)).get('m') ?? {};
  return times.length > 0 ? Math.max(...times) : undefined;
}

function query(Id: string, MetricName: string, dimensions: Record<string, string>, Period: number): MetricDataQuery {
  const Dimensions = Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value }));
  return { Id, MetricStat: { Metric: { Namespace: METRIC_NAMESPACE, MetricName, Dimensions }, Period, Stat: 'Sum' } };
}

async function read(
  MetricDataQueries: MetricDataQuery[],
  since: number,
): Promise<Map<string, { values: number[]; times: number[] }>> {
  const series = new Map<string, { values: number[]; times: number[] }>();
  const input = { MetricDataQueries, StartTime: new Date(since), EndTime: new Date(Date.now() + 60_000) };
  for await (const { MetricDataResults = [] } of paginateGetMetricData(
    { client: new CloudWatchClient(PATIENT) },
    input,
  )) {
    for (const { Id = '', Values = [], Timestamps = [] } of MetricDataResults) {
      const { values = [], times = [] } = series.get(Id) ?? {};
      series.set(Id, { values: values.concat(Values), times: times.concat(Timestamps.map(Number)) });
    }
  }
  return series;
}
