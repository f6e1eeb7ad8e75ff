import { execFile } from 'node:child_process';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { batchesOf } from '../../functions/support/batches.ts';
import { PLAN_ID, SERVICE_ID } from '../../local/demo-broker/catalog.ts';
import { packageRoot } from '../../local/package-root.ts';
import { BROKER } from '../names.ts';
import { type Findings, figure, type Options } from '../report.ts';
import { writeGuard } from '../timed/command.ts';
import { inBuildFolder, withServers } from '../timed/processes.ts';

const MAX_MB = 500;
const MAX_GROWTH = 12;
const PER_PAGE = 500;

/** Prints the page that the last argument asks for. A page's `continue` is the next one's number. */
const KUBECTL = `#!/bin/sh
resource=\${3##*/}; page=0
case $3 in *continue=*) page=\${3##*=};; esac
exec cat "$(dirname "$0")/\${resource%%\\?*}-$page"
`;
const NOTE_USAGE = `import { writeFileSync } from 'node:fs';
process.on('exit', () => writeFileSync('usage.json', JSON.stringify(process.resourceUsage())));
`;

interface Run {
  what: string;
  instances: number;
  seconds: number;
  cpuSeconds: number;
  peakMb: number;
}

/** The built command on one inventory and on a tenth of it, each with two bindings for an instance. */
export async function reconcile({ quick }: Options): Promise<Findings> {
  const size = quick ? 2000 : 20_000;
  const [small, large] = [await measure(size / 10), await measure(size)];
  const growth = (field: 'seconds' | 'cpuSeconds'): number[] =>
    large.map((run, index) => run[field] / (small[index]?.[field] ?? 0));
  const ratios = (values: number[]): string => values.map((ratio) => `${figure(ratio, 1)} ×`).join(', ');
  const rows = [...small, ...large].map(({ what, instances, seconds, cpuSeconds, peakMb }) => [
    what,
    figure(instances),
    figure(seconds, 1),
    figure(cpuSeconds, 1),
    figure(peakMb),
  ]);
  return {
    tables: [{ title: 'Reconcile', head: ['Run', 'Instances', 'Seconds', 'CPU seconds', 'Peak MB'], rows }],
    targets: [
      {
        what: `reconcile of ${figure(size)} instances and ${figure(size * 2)} bindings: peak memory`,
        target: `under ${MAX_MB} MB`,
        measured: large.map(({ peakMb }) => `${figure(peakMb)} MB`).join(', '),
        met: large.every(({ peakMb }) => peakMb < MAX_MB),
      },
      {
        what: 'the same: time, against a tenth of it',
        target: `at most ${MAX_GROWTH} ×`,
        measured: `${ratios(growth('seconds'))}; CPU ${ratios(growth('cpuSeconds'))}`,
        met: growth('seconds').every((ratio) => ratio <= MAX_GROWTH),
      },
    ],
  };
}

function measure(instances: number): Promise<Run[]> {
  return withServers(undefined, (launch) =>
    inBuildFolder(async (cwd) => {
      const [table, broker] = await Promise.all([launch('table'), launch('broker')]);
      await writeGuard(join(cwd, '.osb-guard'), table.url, broker.url);
      const megabytes = await writePlatform(cwd, instances);
      await writeFile(join(cwd, 'usage.mjs'), NOTE_USAGE);

      async function run(what: string, differences: number, ...args: string[]): Promise<Run> {
        const command = ['--import', './usage.mjs', join(packageRoot, 'dist/cli/main.js'), 'reconcile', ...args];
        const env = { ...process.env, PATH: cwd + delimiter + process.env.PATH };
        const startedAt = performance.now();
        const { stdout } = await promisify(execFile)(
          process.execPath,
          [...command, '--broker', BROKER, '--platform', 'cf', '--rate', '1000000', '--json'],
          { cwd, env, maxBuffer: 2 ** 28 },
        );
        const seconds = (performance.now() - startedAt) / 1000;
        const result = JSON.parse(stdout);
        if (
          result.differences.length !== differences ||
          result.listed.bindings !== instances * 2 ||
          result.unchecked[0]
        )
          throw new Error(`"${what}" did not do the work that it is timed for.`);
        const usage: NodeJS.ResourceUsage = JSON.parse(await readFile(join(cwd, 'usage.json'), 'utf8'));
        const cpuSeconds = (usage.userCPUTime + usage.systemCPUTime) / 1e6;
        return { what, instances, seconds, cpuSeconds, peakMb: (usage.maxRSS * 1024) / 1e6 };
      }
      return [
        await run(
          `adopt all, from a file of ${figure(megabytes)} MB`,
          instances * 3,
          'all.json',
          '--with-bindings',
          '--adopt',
        ),
        await run('ask a stand-in kubectl, and fetch all from the broker', 0),
      ];
    }),
  );
}

/** Writes the inventory as pages for the stand-in, and as one file, whose size it gives. */
async function writePlatform(folder: string, count: number): Promise<number> {
  const refs = { clusterServiceClassRef: { name: SERVICE_ID }, clusterServicePlanRef: { name: PLAN_ID } };
  const lists = {
    clusterserviceplans: [{ metadata: { name: PLAN_ID }, spec: { ...refs, externalID: PLAN_ID } }],
    serviceplans: [],
    serviceinstances: Array.from({ length: count }, (_, index) => resource('ServiceInstance', `db-${index}`, refs)),
    servicebindings: Array.from({ length: count * 2 }, (_, index) =>
      resource('ServiceBinding', `key-${index}`, { instanceRef: { name: `db-${index % count}` } }),
    ),
  };
  for (const [name, all] of Object.entries<object[]>(lists)) {
    const pages = all.length > 0 ? [...batchesOf(all, PER_PAGE)] : [[]];
    for (const [index, items] of pages.entries()) {
      const metadata = { continue: index + 1 < pages.length ? String(index + 1) : '' };
      await writeFile(join(folder, `${name}-${index}`), JSON.stringify({ items, metadata }));
    }
  }
  await writeFile(join(folder, 'kubectl'), KUBECTL, { mode: 0o755 });
  const items = [...lists.serviceinstances, ...lists.servicebindings];
  await writeFile(join(folder, 'all.json'), JSON.stringify({ items, kind: 'List' }, null, 4));
  return (await stat(join(folder, 'all.json'))).size / 1e6;
}

/** With the bulk that the controller adds to each. */
function resource(kind: string, name: string, spec: object): object {
  const at = '2026-01-31T12:00:00Z';
  const userInfo = { username: 'deployer', uid: '', groups: ['developers', 'system:authenticated'] };
  const parameters = { region: 'eu-west-1', storage: '20Gi', backups: true };
  const ready = {
    type: 'Ready',
    status: 'True',
    lastTransitionTime: at,
    reason: 'Done',
    message: 'It is ready to use',
  };
  return {
    apiVersion: 'servicecatalog.k8s.io/v1beta1',
    kind,
    metadata: { name, namespace: 'shop', uid: crypto.randomUUID(), creationTimestamp: at, finalizers: ['catalog'] },
    spec: { ...spec, externalID: crypto.randomUUID(), parameters, userInfo },
    status: { conditions: [ready], externalProperties: { parameters, parameterChecksum: 'f'.repeat(64), userInfo } },
  };
}
