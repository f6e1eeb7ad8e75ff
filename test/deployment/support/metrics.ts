import type { ResolvedTemplate } from './template.ts';

interface EmbeddedMetrics {
  _aws: { CloudWatchMetrics: { Namespace: string; Dimensions: string[][]; Metrics: { Name: string }[] }[] };
  [field: string]: unknown;
}

interface AlarmProperties {
  Namespace: string;
  MetricName: string;
  Dimensions: { Name: string; Value: string }[];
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

/** Those of AWS's own services are left out. */
export function watchedMetrics(template: ResolvedTemplate): string[] {
  return template
    .ofType<AlarmProperties>('CloudWatch::Alarm')
    .filter(({ Properties }) => !Properties.Namespace.startsWith('AWS/'))
    .map(({ Properties: { Namespace, MetricName, Dimensions } }) => {
      const dimensions = Dimensions.map(({ Name, Value }) => `${Name}=${Value}`);
      return identity(Namespace, MetricName, dimensions);
    });
}
