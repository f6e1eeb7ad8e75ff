import { Aws } from 'aws-cdk-lib';
import type { IAlarm, IMetric } from 'aws-cdk-lib/aws-cloudwatch';
import { AlarmStatusWidget, Dashboard, GraphWidget, TextWidget } from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { type MetricOf, metricsOf } from './metrics.ts';

/** The most that one alarm status widget takes. */
const ALARMS_PER_WIDGET = 100;

export interface DashboardProps {
  readonly deployment: string;
  readonly brokers: string[];
  readonly functions: Record<string, IFunction>;
  readonly alarms: IAlarm[];
}

/** The alarms, a row for each broker, and the functions. */
export function addDashboard(scope: Construct, id: string, props: DashboardProps): Dashboard {
  // A dashboard's name is unique across all of an account's regions.
  const dashboard = new Dashboard(scope, id, { dashboardName: `${props.deployment}-${Aws.REGION}` });
  for (let from = 0; from < props.alarms.length; from += ALARMS_PER_WIDGET) {
    const alarms = props.alarms.slice(from, from + ALARMS_PER_WIDGET);
    dashboard.addWidgets(new AlarmStatusWidget({ title: 'Alarms', alarms, width: 24, height: 4 }));
  }
  for (const broker of props.brokers) {
    dashboard.addWidgets(heading(`Broker ${broker}`));
    dashboard.addWidgets(...brokerGraphs(metricsOf(props.deployment, broker)));
  }
  dashboard.addWidgets(heading('Functions'));
  dashboard.addWidgets(...functionGraphs(props.functions));
  return dashboard;
}

function brokerGraphs(metric: MetricOf): GraphWidget[] {
  type Names = Parameters<MetricOf>[0][];
  const sums = (...names: Names): IMetric[] => names.map((name) => metric(name, 'Sum', 1));
  const levels = (...names: Names): IMetric[] => names.map((name) => metric(name, 'Maximum', 5));
  const percentiles = (...names: Names): IMetric[] =>
    names.flatMap((name) => ['p50', 'p99'].map((p) => metric(name, p, 1).with({ label: `${name} ${p}` })));
  return [
    graph('Traffic', sums('Requests', 'DuplicatesAbsorbed', 'Retries', 'CleanUps', 'StaleCatalogs')),
    graph(
      'Verdicts',
      sums('CallsDone', 'CallsAccepted', 'CallsNotApplied', 'CallsRejected', 'CallsInDoubt', 'CallsSilent'),
    ),
    graph('Latency (ms)', percentiles('RequestLatency', 'BrokerLatency')),
    graph('Open work', levels('OpenWork', 'Overdue', 'Held', 'Leaked')),
    graph('Queue (right: longest wait, s)', levels('Queued'), levels('LongestWait')),
  ];
}

function functionGraphs(functions: Record<string, IFunction>): GraphWidget[] {
  const each = (metricName: string, statistic: string): IMetric[] =>
    Object.entries(functions).map(([label, lambda]) => lambda.metric(metricName, { label, statistic }));
  return [
    graph('Invocations', each('Invocations', 'Sum')),
    graph('Concurrency', each('ConcurrentExecutions', 'Maximum')),
    graph('Errors', each('Errors', 'Sum')),
    graph('Throttles', each('Throttles', 'Sum')),
  ];
}

const heading = (text: string): TextWidget => new TextWidget({ markdown: `## ${text}`, width: 24, height: 1 });
const graph = (title: string, left: IMetric[], right?: IMetric[]): GraphWidget =>
  new GraphWidget({ title, left, right, width: 6, leftYAxis: { min: 0, showUnits: false } });
