import type { Loss } from './compare.ts';
import type { Story } from './story.ts';

// Where the guard is known to do worse. Each belongs in the list of exceptions in docs/promises.md. No story has the
// others on that list: an id with a slash, another login, no version header, a DELETE during an update, a different
// PUT for a ready resource, or a `dashboard_url`.

const EXCEPTIONS: Record<string, (story: Story, loss: Loss) => boolean> = {
  // The guard has to answer by `answerWithin`, and the platform alone would have waited longer.
  'a call that cannot take a 202 is slower than answerWithin': ({ profile, plot, habits, faults }) => {
    const { answerWithinMs, waitsMs = Number.POSITIVE_INFINITY, asyncBinds } = profile;
    const takes202 = asyncBinds !== 'never' && habits.retrievable;
    const tooSlow = faults.some(
      ({ kind, takesMs }) => kind === 'slow' && takesMs > answerWithinMs && takesMs < waitsMs,
    );
    return plot.includes('bind') && !takes202 && tooSlow;
  },
};

/** The name of an exception that covers every loss. */
export function exceptionFor(story: Story, losses: Loss[]): string | undefined {
  return Object.entries(EXCEPTIONS).find(([, covers]) => losses.every((loss) => covers(story, loss)))?.[0];
}
