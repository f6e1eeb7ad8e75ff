import { blank } from '../admission/begin.ts';
import { addEvidence } from '../origin.ts';
import type { Context } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import { isObserving, isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { noteObservedUse } from './before.ts';
import { adopted } from './endings.ts';
import { stillOpen, withObserved } from './state.ts';

// What an observed request for a binding means for its instance, and the reverse.

/** A bind that succeeded shows that its instance exists, and that the platform has it. */
export function afterObservedBind(
  instance: ResourceRecord | undefined,
  binding: ResourceRecord,
  context: Context,
): ResourceRecord {
  if (instance && (instance.work || instance.status.is !== 'unknown')) return noteObservedUse(instance, context);
  const { broker, instanceId, owner } = binding;
  const base = instance && isObserving(instance) ? instance : blank(instance, { broker, instanceId }, owner);
  const ready = addEvent(adopted({ ...base, operation: undefined }, binding), { event: 'adopted' }, context.now);
  return base.observed ? withObserved(ready, { ...stillOpen(base, context), doubt: undefined }, context) : ready;
}

/** The guard would have unbound it. It sends nothing, and leaves it to an operator, or to a late unbind. */
export function afterInstanceObservedGone(binding: ResourceRecord, context: Context): ResourceRecord {
  if (!isReady(binding) || binding.work) return binding;
  const gone: ResourceRecord = {
    ...addEvidence(binding, 'observedCreate'),
    status: { is: 'deleted' },
    creation: undefined,
    operation: undefined,
  };
  const doubt = { is: 'instanceDeleted', at: context.now } as const;
  return withObserved(
    addEvent(gone, { event: 'orphaned' }, context.now),
    { ...stillOpen(binding, context), doubt },
    context,
  );
}
