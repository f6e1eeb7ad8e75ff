import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { HistoryEntry } from '../../functions/lifecycle/index.ts';
import { connect } from '../../functions/shared/connect.ts';
import { batchesOf } from '../../functions/support/batches.ts';
import { packageRoot } from '../../local/package-root.ts';
import { BROKER } from '../names.ts';
import { type Findings, figure, type Options } from '../report.ts';
import { writeGuard } from '../timed/command.ts';
import { inBuildFolder, withServers } from '../timed/processes.ts';

const MINUTE_MS = 60_000;
const MAX_GROWTH = 10;

/** The built commands on one history of an operation a minute: for its last tenth, for all of it, and for one id. */
export function reports({ quick }: Options): Promise<Findings> {
  const size = quick ? 2000 : 20_000;
  return withServers(undefined, (launch) =>
    inBuildFolder(async (cwd) => {
      const table = await launch('table');
      const info = await writeGuard(join(cwd, '.osb-guard'), table.url, table.url);
      const { history } = connect({ ...info, telemetry: { log() {}, measure() {} } });
      const now = Date.now();
      const entries = Array.from({ length: size }, (_, index) => entryOf(index, now - (index + 1) * MINUTE_MS));
      for (const batch of batchesOf(entries, 50)) await Promise.all(batch.map((entry) => history.file(BROKER, entry)));

      async function seconds(expected: number, ...args: string[]): Promise<number> {
        const since = new Date(now - (args.length > 1 ? size : expected) * MINUTE_MS).toISOString();
        const command = [join(packageRoot, 'dist/cli/main.js'), ...args, '--since', since, '--json'];
        const startedAt = performance.now();
        const { stdout } = await promisify(execFile)(process.execPath, command, { cwd, maxBuffer: 2 ** 28 });
        const taken = (performance.now() - startedAt) / 1000;
        const result = JSON.parse(stdout);
        if ((result[0].operations ?? result.length) !== expected)
          throw new Error(`${args} did not do the work that it is timed for.`);
        return taken;
      }
      const runs = [];
      for (const name of ['report', 'history'])
        runs.push({ name, small: await seconds(size / 10, name), large: await seconds(size, name) });
      const rows = runs.map(({ name, small, large }) => [name, '', figure(small, 1), figure(large, 1)]);
      rows.push(['history ID', figure(await seconds(1, 'history', 'instance-7'), 1), '', '']);
      return {
        tables: [
          { title: 'Reports, in seconds', head: ['Command', '1 operation', figure(size / 10), figure(size)], rows },
        ],
        targets: runs.map(({ name, small, large }) => ({
          what: `${name} of ${figure(size)} operations: time, against a tenth of them`,
          target: `at most ${MAX_GROWTH} ×`,
          measured: `${figure(large / small, 1)} ×`,
          met: large / small <= MAX_GROWTH,
        })),
      };
    }),
  );
}

function entryOf(index: number, at: number): HistoryEntry {
  const failed = index % 10 === 0;
  return {
    ...{
      is: 'ended',
      at,
      instanceId: `instance-${index}`,
      platform: 'cf',
      location: { spaceName: 'dev', name: `db-${index}` },
    },
    ...{
      operationId: `guard-${index}`,
      kind: 'create',
      startedAt: at - 30_000,
      attempts: 1,
      userId: crypto.randomUUID(),
    },
    outcome: failed ? 'failed' : 'succeeded',
    causes: failed ? [{ reason: 'InDoubt', status: 500 }] : [],
  };
}
