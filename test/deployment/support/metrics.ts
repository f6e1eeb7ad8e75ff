import type { ResolvedTemplate } from './template.ts';

interface EmbeddedMetrics {
  _aws: { CloudWatchMetrics: { Namespace: string; Dimensions: string[][]; Metrics: { Name: string }[] }[] };
  [field: string]: unknown;
}

/** CloudWatch tells metrics apart by their namespace, their name and all of their dimensions. */
function identity(namespace: string, name: string, dimensions: string[]): string {
  return [namespace, name, ...dimensions.sort()].join(' ');
}

/** What CloudWatch would extract from these log lines. */
export function emittedMetrics(lines: string[]): string[] {
  const documents = lines.filter((line) => line.includes('"_aws"')).map((line) => JSON.parse(line) as EmbeddedMetrics);
  return documents.flatMap((document) =>
    document._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }) =>
      Dimensions.flatMap((keys) => {
        const dimensions = keys.map((key) => `${key}=${document[key]}`);
        return Metrics.map(({ Name }) => identity(Namespace, Name, dimensions));
      }),
    ),
  );
}

const ofQuery = (expression: string, broker: string): string[] => {
  const [, name, namespace, deployment] =
    /^SELECT \w+\((\w+)\) FROM SCHEMA\("(\w+)", Broker, Deployment\) WHERE Deployment = '(.+?)'/.exec(expression) ?? [];
  return name ? [identity(namespace, name, [`Broker=${broker}`, `Deployment=${deployment}`])] : [];
};

/** Those of AWS's own services are left out. A query over all brokers stands for this broker's metric. */
export function watchedMetrics(template: ResolvedTemplate, broker: string): string[] {
  return template
    .ofType('CloudWatch::Alarm')
    .flatMap(({ Properties }) => Properties.Metrics?.map((each) => each.MetricStat?.Metric ?? each) ?? Properties)
    .flatMap(({ Expression, Namespace, MetricName, Dimensions }) =>
      Expression
        ? ofQuery(Expression, broker)
        : identity(
            Namespace,
            MetricName,
            Dimensions.map(({ Name, Value }) => `${Name}=${Value}`),
          ),
    )
    .filter((metric) => !metric.startsWith('AWS/'));
}

export function graphedMetrics(template: ResolvedTemplate, broker: string): string[] {
  const { widgets } = JSON.parse(template.only('CloudWatch::Dashboard').Properties.DashboardBody);
  return widgets
    .flatMap(({ properties }) => properties.metrics ?? [])
    .flatMap(([namespace, name, ...rest]) => {
      if (namespace.expression) return ofQuery(namespace.expression, broker);
      const dimensions = rest.flatMap((key, index) =>
        index % 2 === 0 && typeof key === 'string' ? `${key}=${rest[index + 1]}` : [],
      );
      return identity(namespace, name, dimensions);
    });
}
