import type { Violation } from '../checker/checker.ts';
import type { Cut } from '../mutants.ts';
import type { Play, Stage } from '../scenario.ts';
import type { Intent } from '../world/platform.ts';

/** A rule of the guard's, how to take it out, and a scenario that then breaks a promise. */
export interface Rule {
  name: string;
  cut: Cut;
  breaks: Violation['promise'];
  stage: Stage;
  play: Play;
}

export const create = (key: string, tag = 'made'): Intent => ({ kind: 'create', key, tag });
export const update = (key: string): Intent => ({ kind: 'update', key, tag: 'changed' });
export const remove = (key: string): Intent => ({ kind: 'delete', key });
