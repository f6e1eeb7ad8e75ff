import type { Rename } from '../functions/store/name-history.ts';

export function renameWords({ broker, from, sameUrl }: Rename): string {
  const sign = sameUrl ? `"${from}" had its URL` : `"${from}" has records`;
  return (
    `Broker "${broker}" may have been renamed: ${sign}, and is no longer in the config. ` +
    `Set "storedAs: ${from}" on it to keep those records, or "storedAs: ${broker}" if it is another broker.`
  );
}
