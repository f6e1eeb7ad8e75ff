import type { Sealed } from '../lifecycle/index.ts';
import type { Item } from './item-table.ts';

/** Every sealed value in a record or a catalog's pointer, wherever in it that is. */
export function sealedIn({ record, pointer }: Item): Sealed[] {
  const found: Sealed[] = [];
  JSON.parse(String(record ?? pointer ?? null), (_, value: Partial<Sealed> | null) => {
    if (value?.format === 1 && typeof value.key === 'string') found.push(value as Sealed);
    return value;
  });
  return found;
}
