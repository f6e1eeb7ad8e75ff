import { assemble, type Services } from '../../functions/shared/services.ts';
import { sweep } from '../../functions/sweeper/sweep.ts';
import { createTelemetry } from '../../functions/telemetry/powertools.ts';
import { runTask } from '../../functions/worker/run-task.ts';
import { meter, total, type Usage } from '../counted/meter.ts';
import { benchConfig, serveApi, wire } from '../guard.ts';
import type { Links, Server } from './server.ts';

/** With its login check, sealing, logs and metrics, none of which the floor and the peer have. */
export async function start(links: Links): Promise<Server> {
  const { services }: { services: Services } = await wire({
    tableUrl: links.table,
    config: benchConfig(links.broker, links.policy),
    telemetry: createTelemetry('bench'),
    worker: (event) => runTask(services, event),
  });

  async function sweepOnce(): Promise<Usage> {
    const used: Partial<Usage>[] = [];
    await sweep(assemble({ ...services, table: meter(services.table, (usage) => used.push(usage)) }));
    return total(...used);
  }

  function liveBytes(): number {
    // The second collection takes what the first one's finalizers let go.
    gc?.();
    gc?.();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  }

  return { url: (await serveApi(services)).url, commands: { sweepOnce, liveBytes } };
}
