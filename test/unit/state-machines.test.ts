import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

it.each(['create', 'update', 'delete'])('draws only arrows that the %s machine has', (machine) => {
  const { States } = JSON.parse(read(`state-machines/${machine}.asl.json`));
  const drawing = read('docs/architecture.md').split(`### ${machine}\n`)[1].split('```')[1];
  const arrows = drawing.split('\n').flatMap((line) => {
    const states = line.replace(/\|.*?\||\(\[.*?\]\)/g, '').split('-->');
    return states.slice(1).map((to, index) => [states[index].trim(), to.trim()]);
  });
  const successors = (name) => {
    const next = States[name]?.Next;
    return States[next]?.Choices?.map((choice) => choice.Next) ?? [next];
  };

  expect(arrows.length).toBeGreaterThan(10);
  expect(arrows.filter(([from, to]) => !successors(from).includes(to))).toEqual([]);
});
