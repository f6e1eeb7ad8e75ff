import { createTelemetry } from '../functions/telemetry/powertools.ts';
import type { Telemetry } from '../functions/telemetry/telemetry.ts';

/** JSON lines on stdout. The sweeper's gauges appear only when they change, or they would bury the log. */
export function localTelemetry(): Telemetry {
  const telemetry = createTelemetry('local');
  const lastGauges = new Map<string, string>();
  return {
    log: (event, fields) => telemetry.log(event, fields),
    measure(metrics, broker) {
      if ('Sweeps' in metrics || 'Overdue' in metrics) {
        const gauges = JSON.stringify(metrics);
        const series = `${broker} ${Object.keys(metrics)}`;
        if (lastGauges.get(series) === gauges) return;
        lastGauges.set(series, gauges);
      }
      telemetry.measure(metrics, broker);
    },
  };
}
