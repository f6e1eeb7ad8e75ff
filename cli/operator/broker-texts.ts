import { type Cause, type ResourceId, type Reveal, textsOf } from '../../functions/lifecycle/index.ts';
import type { Services } from '../../functions/shared/services.ts';
import { resourceKey } from '../../functions/store/keys.ts';

export type RevealFor = (resource: ResourceId, causes: Cause[]) => Promise<Reveal | undefined>;

/** Opens the broker's texts of many resources, for whoever may read the key ring. Anyone else is refused only once. */
export async function brokerTexts({ caches, vault }: Services): Promise<RevealFor> {
  const readable = await caches.ring.key().then(Boolean, () => false);
  return async (resource, causes) => {
    const short = causes.map(({ reason, text }) => ({ reason, text }));
    return readable ? vault.reveal(resourceKey(resource), textsOf(...short)) : undefined;
  };
}
