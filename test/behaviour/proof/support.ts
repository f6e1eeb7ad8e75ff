import { expect } from 'vitest';
import { resume as resumeBroker } from '../../../operator/pauses.ts';
import { type Answer, demoCatalog, type Fault, runOut, type Subject, SYNC } from '../../harness/index.ts';

export const MINUTE_MS = 60_000;

export const EXISTS: Fault = { status: 500, body: { description: 'it already exists' } };
export const PROTECTED: Fault = { status: 400, body: { description: 'deletion protection is on' } };
export const gateway = (status: number): Fault => ({ status, text: '<html>Gateway</html>' });
export const polls = (state: string): Fault => ({ status: 200, body: { state } });

/** A broker that serves no fetches, so that the guard can't look before it sends. */
export const NO_FETCHES = { catalog: demoCatalog({ instances_retrievable: false, bindings_retrievable: false }) };

/** A platform for which the guard stands in, and whose ids may have been used before. */
export const REUSES_IDS = { freshIds: false, triesAgain: false };

/** Waits that only virtual time gets through. Three attempts fit in a deadline of ten minutes. */
export const SLOW = { backoff: { min: '4m', max: '4m' } };

export const operatorOf = ({ scene }: Subject) => ({
  services: scene.guard.services,
  signature: { by: 'test' },
  audit: async () => {},
});

export const pause = ({ scene }: Subject) =>
  scene.guard.services.store.pause(scene.name, { at: Date.now(), by: 'test' });
export const resume = (subject: Subject) => resumeBroker(operatorOf(subject), subject.scene.name);

/** How a change ends for its platform, whether that is told at once or by a poll. */
export async function endOf(subject: Subject, pending: Answer | Promise<Answer>) {
  const answer = await pending;
  if (answer.status === 202) return subject.outcomeOf(answer);
  return { ...answer.json, state: answer.status < 300 ? 'succeeded' : 'failed' };
}

/** Once all work is over: the calls that the broker got, the copies that it holds, and the state that operators see. */
export async function finalOf(subject: Subject) {
  await runOut(subject);
  return [subject.sent, subject.copies, await subject.state()];
}

/** Once all work is over, the broker still has its one copy and has had no DELETE for it. */
export async function expectUntouched(subject: Subject) {
  await runOut(subject);
  expect(subject.sent).not.toContain('DELETE');
  expect(subject.copies).toBe(1);
}

/** Why it is up for review now, if it is. */
export async function reviewed(subject: Subject) {
  const review = (await subject.record())?.review;
  return review?.at <= subject.scene.guard.services.clock.now() ? review.reason : undefined;
}

/**
 * A create that succeeded after its platform was told 504. On a busy machine the request may time out before its call is
 * even made, so that is tried with a new subject and more time.
 */
export async function madeTooLate(newSubject: () => Promise<Subject>, fault?: Fault) {
  for (let withinMs = 500; ; withinMs *= 2) {
    const subject = await newSubject();
    await subject.platform.catalog();
    const gate = subject.broker.gate(subject.endpoints.create, fault);
    subject.answerWithin(withinMs);
    const { status } = await subject.put(SYNC);
    const inFlight = subject.sent === 'PUT';
    subject.answerWithin(25_000);
    gate.release();
    if (status !== 504 || !inFlight) continue;
    await subject.reaches('ready');
    return subject;
  }
}
