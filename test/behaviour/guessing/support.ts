import { expect } from 'vitest';
import { type Answer, demoCatalog, type Fault, type Subject, settled } from '../../harness/index.ts';

export const EXISTS: Fault = { status: 500, body: { description: 'it already exists' } };
export const gateway = (status: number): Fault => ({ status, text: '<html>Gateway</html>' });
export const polls = (state: string): Fault => ({ status: 200, body: { state } });

/** A broker that serves no fetches, so that the guard can't look before it sends. */
export const NO_FETCHES = { catalog: demoCatalog({ instances_retrievable: false, bindings_retrievable: false }) };

/** Retries that cost little while a test waits for a deadline. */
export const SLOW_RETRIES = { backoff: { min: '1s', max: '1s' }, poll: { min: '500ms', max: '500ms' } };

/** How a change ends for its platform, whether that is told at once or by a poll. */
export async function endOf(subject: Subject, pending: Promise<Answer>) {
  const answer = await pending;
  if (answer.status === 202) return subject.outcomeOf(answer);
  return { ...answer.json, state: answer.status < 300 ? 'succeeded' : 'failed' };
}

/** Once all work is over, the broker still has its one copy and has had no DELETE for it. */
export async function expectUntouched(subject: Subject) {
  await settled(subject.scene);
  expect(subject.sent).not.toContain('DELETE');
  expect(subject.copies).toBe(1);
}
