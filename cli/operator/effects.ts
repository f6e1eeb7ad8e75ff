import {
  isReady,
  isWaitingToDelete,
  type ResourceRecord,
  retryDeletes,
  running,
} from '../../functions/lifecycle/index.ts';
import type { ResourceAction } from '../../operator/operator.ts';

type Effect = (before: ResourceRecord, after: ResourceRecord) => string;

/** What each action does to a record, read from the rule's own result so that the words can't drift from it. */
export const EFFECTS: Record<ResourceAction, Effect> = {
  retry(before, after) {
    if (!retryDeletes(before)) return 'Runs the next step now.';
    if (running(after)) return 'Deletes whatever the broker holds under this id, then sends the create again.';
    return deletesLeftover(before);
  },

  abandon(before, after) {
    const kind = running(before)?.kind;
    if (after.status.is !== 'leaked') return `Stops the ${kind}, which fails. The resource stays as the broker has it.`;
    const leak = 'Whatever the broker holds stays there, listed as leaked.';
    if (kind === 'delete') return `Stops the delete, and tells the platform that it succeeded. ${leak}`;
    const next =
      after.status.leak.atPlatform === 'deleted'
        ? ''
        : " The platform's next delete succeeds without reaching the broker.";
    if (kind === 'create') return `Stops the create, which fails.${next} ${leak}`;
    if (before.status.is === 'ready')
      return `Gives up a resource that may still be in use: it can no longer be updated, bound or fetched.${next} ${leak}`;
    return `${before.work ? 'Stops the clean-up.' : 'Gives it up.'}${next} ${leak}`;
  },

  resolve(before, after) {
    if (before.status.is !== 'leaked') return 'Ends the review. Nothing is deleted, and its state stays.';
    const ended = 'Ends the leak, on your word that the broker no longer holds it.';
    if (after.status.is === 'failed') return `${ended} It is listed as failed until its platform deletes it.`;
    return after.bindingsLeft ? `${ended} Any bindings that it still has are deleted at the broker.` : ended;
  },

  protect(before, after) {
    if (running(before)?.kind !== 'delete') return 'Refuses every DELETE of it until unprotect.';
    return running(after) ? 'Stops further attempts at its delete. An earlier one may have taken effect.' : CANCELS;
  },

  unprotect: () => 'Lets it be deleted from now on, whatever the rules say. A platform that still asks will delete it.',

  cancel: () => CANCELS,

  delete(before, after) {
    if (!isReady(before)) return deletesLeftover(before);
    const wait = isWaitingToDelete(after) ? ', once deleteAfter is over' : '';
    return `Deletes it at the broker${before.bindingId === undefined ? ' with its data and its bindings' : ''}${wait}.`;
  },
};

const CANCELS = 'Fails its delete, unsent, and protects it.';

function deletesLeftover({ warrant }: ResourceRecord): string {
  return `Deletes it at the broker.${warrant ? '' : ' It may be in use or older than the guard, so make sure that nobody uses it.'}`;
}
