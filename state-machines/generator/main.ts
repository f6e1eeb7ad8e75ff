// npm run machines: writes the three definitions, and their diagrams in state-machines/README.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { definitionOf } from './definition.ts';
import { withDiagrams } from './diagram.ts';
import { MACHINES } from './machines.ts';

/** Opens objects down to the states. Biome, which runs next, keeps what is inside those on one line where it fits. */
function print(value: unknown, depth = 3): string {
  if (depth === 0 || typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([key, field]) => `${JSON.stringify(key)}: ${print(field, depth - 1)}`);
  return `{\n${fields.join(',\n')}\n}`;
}

for (const [name, machine] of Object.entries(MACHINES)) {
  writeFileSync(new URL(`../${name}.asl.json`, import.meta.url), print(definitionOf(machine)));
}
const page = new URL('../README.md', import.meta.url);
writeFileSync(page, withDiagrams(readFileSync(page, 'utf8')));
