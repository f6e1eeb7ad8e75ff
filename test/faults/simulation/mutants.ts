import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import type { World } from '../../../functions/shared/services.ts';
import type { ItemTable } from '../../../functions/store/item-table.ts';
import * as shipped from './product.ts';
import type { Product } from './simulation.ts';

// The guard with one safeguard taken out, by a wrapped interface or by altered source text.

export function inWorld(alter: (world: World) => Partial<World>): Product {
  return { ...shipped, assemble: (world) => shipped.assemble({ ...world, ...alter(world) }) };
}

function withPut(put: (table: ItemTable, ...args: Parameters<ItemTable['put']>) => Promise<boolean>): Product {
  return inWorld(({ table }) => ({
    table: Object.assign(Object.create(table), { put: put.bind(undefined, table) }),
  }));
}

/** Throws unless the pattern is found, so that a rename can't turn a mutant back into the product. */
export async function withSource(file: string, pattern: RegExp, replacement: string): Promise<Product> {
  const path = fileURLToPath(new URL(`../../../functions/${file}`, import.meta.url));
  const source = await readFile(path, 'utf8');
  if (!pattern.test(source)) throw new Error(`${file} does not match ${pattern}.`);
  const altered = { contents: source.replace(pattern, replacement), loader: 'ts' } as const;
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('product.ts', import.meta.url))],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    plugins: [
      {
        name: 'mutate',
        setup: (it) => it.onLoad({ filter: /\.ts$/ }, (load) => (load.path === path ? altered : undefined)),
      },
    ],
  });
  const module = { exports: {} };
  new Function('module', 'require', outputFiles[0]?.text ?? '')(module, createRequire(import.meta.url));
  return module.exports as Product;
}

export const MUTANTS = {
  'version condition': async () => withPut((table, item) => table.put(item)),

  'sending mark': async () =>
    withPut((table, item, condition) => {
      const record = item.record && JSON.stringify({ ...JSON.parse(String(item.record)), call: undefined });
      return table.put({ ...item, record }, condition);
    }),

  'settle wait': async () =>
    inWorld(({ config }) => ({
      config: {
        ...config,
        brokers: config.brokers.map((each) => ({ ...each, policy: { ...each.policy, settleForMs: 0 } })),
      },
    })),

  fence: () => withSource('worker/current-step.ts', /isMine\(current\)/, 'true'),

  sweeper: async () => ({ ...shipped, sweep: async () => ({ overdue: 0 }) }),
} satisfies Record<string, () => Promise<Product>>;
