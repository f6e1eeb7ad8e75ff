import type { Loss } from './compare.ts';
import type { Story } from './story.ts';
import { AGAIN } from './user.ts';

// Where the guard is known to do worse. Each belongs in the list of exceptions in docs/promises.md. No story has the
// others on that list: an id with a slash, another login, no version header, a DELETE during an update, a different
// PUT for a ready resource, or a `dashboard_url`. None excuses something that is lost, doubled or leaked.

const EXCEPTIONS: Record<string, (story: Story, loss: Loss) => boolean> = {
  // The guard has to answer by `answerWithin`, and the platform alone would have waited longer.
  'a call that cannot take a 202 is slower than answerWithin'(story) {
    const { answerWithinMs, waitsMs = Number.POSITIVE_INFINITY } = story.profile;
    const isTooSlow = (takesMs: number): boolean => takesMs > answerWithinMs - 1000 && takesMs < waitsMs;
    return cannotTake202(story) && story.faults.some(({ kind, takesMs }) => kind === 'slow' && isTooSlow(takesMs));
  },

  // The first call may still be running, so nothing is sent for `settleFor`, which is longer than `answerWithin`.
  'an unbind that cannot take a 202 is repeated soon after a silent call': (story, { text }) =>
    story.plot === 'unbind' &&
    text.includes(AGAIN) &&
    cannotTake202(story) &&
    meets(story, 'gateway 502', 'gateway 504', 'reset after acting'),

  // The guard can't tell bad parameters from a fault that will pass, and a polled failure would be final.
  'service-catalog gets a 202, and then bad parameters keep it polling': (
    { profile, plot, faults, habits },
    { kind },
  ) =>
    profile.kind === 'service-catalog' &&
    plot.endsWith('with bad parameters') &&
    kind !== 'reason' &&
    (habits.refusesWith === 500 || (habits.refusesWith === 'failed' && habits.async === 'never')) &&
    (faults.length > 0 || (habits.async === 'all' && 2 * habits.jobMs > profile.answerWithinMs - 5000)),

  // With no guard the repeat wins a race with the first call, which the guard never lets two calls have.
  'a repeated bind would have overtaken a call that got no answer': (story, { kind }) =>
    story.profile.kind === 'korifi' &&
    story.plot === 'bind' &&
    kind === 'goal' &&
    story.habits.repeatedCreate === 'conflict' &&
    meets(story, 'gateway 504'),

  // It retries a bind while it gets no answer, but takes any status for final, and the guard always answers.
  "service-catalog's bind finds the broker unreachable": (story) =>
    story.profile.kind === 'service-catalog' &&
    story.plot.startsWith('bind') &&
    meets(story, 'down', 'reset after acting'),
};

/** The name of an exception that covers every loss. */
export function exceptionFor(story: Story, losses: Loss[]): string | undefined {
  if (
    losses.some(
      ({ kind }) =>
        kind !== 'goal' && kind !== 'reason' && (kind !== 'wait' || story.profile.kind !== 'service-catalog'),
    )
  )
    return undefined;
  return Object.entries(EXCEPTIONS).find(([, covers]) => losses.every((loss) => covers(story, loss)))?.[0];
}

function cannotTake202({ plot, profile: { asyncBinds }, habits: { retrievable } }: Story): boolean {
  if (plot === 'unbind') return asyncBinds === 'never' || (asyncBinds === 'ifRetrievable' && !retrievable);
  return plot.startsWith('bind') && (asyncBinds === 'never' || !retrievable);
}

function meets({ faults }: Story, ...kinds: Story['faults'][number]['kind'][]): boolean {
  return faults.some(({ kind }) => kinds.includes(kind));
}
