import { describe } from 'vitest';

// The interpreter makes an error for each JSONPath, and deep stacks make that slow.
Error.stackTraceLimit = 4;

// In one process, since warming up the guard's code costs more than most of these tests do.
describe('seeds', () => import('./suites/seeds.ts'));
describe('mutants', () => import('./suites/mutants.ts'));
describe('scenarios', () => import('./suites/scenarios.ts'));
describe('guessing', () => import('./suites/guessing.ts'));
describe('load', () => import('./suites/load.ts'));
describe('observing', () => import('./suites/observing.ts'));
describe('machines', () => import('./suites/machines.ts'));
