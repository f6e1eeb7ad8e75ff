import { type Subject, useSubjects } from '../../harness/index.ts';

export function setMode({ scene }: Subject, mode: 'guard' | 'observe') {
  Object.assign(scene.guard.services.config.brokers.find(({ name }) => name === scene.name) ?? {}, { mode });
}

/** Like `useSubjects`, at a broker that is observed from the start. */
export function useObserved() {
  const newSubject = useSubjects();
  return (...[kind, options = {}]: Parameters<typeof newSubject>) =>
    newSubject(kind, { ...options, broker: { mode: 'observe', ...options.broker } });
}

export async function isUpForReview(subject: Subject) {
  return ((await subject.record())?.review?.at ?? Infinity) <= Date.now();
}
