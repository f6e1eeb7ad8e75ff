import { type Config, findBroker, storedNameOf } from '../config/config.ts';
import type { Item, ItemTable, Key, Page } from './item-table.ts';

/** No broker's name can hold it. */
const DISPLACED = '~';

/** Maps between a broker's present name, which all other code uses, and the name that it is stored under. */
export class StoredNames {
  constructor(private readonly config: Config) {}

  stored(present: string): string {
    const broker = findBroker(this.config, present);
    return broker ? storedNameOf(broker) : present.replace(DISPLACED, '');
  }

  /** What `postgres` stored before it got `storedAs: pg` is no longer its own, and goes by `postgres~`. */
  present(stored: string): string {
    const broker = this.config.brokers.find((each) => storedNameOf(each) === stored);
    return broker?.name ?? (findBroker(this.config, stored) ? stored + DISPLACED : stored);
  }

  storedKey<K extends Key>(key: K): K {
    return renamed(key, (name) => this.stored(name));
  }

  /** The table as if its keys held present names. */
  view(table: ItemTable): ItemTable {
    const shown = (item: Item): Item => renamed(item, (name) => this.present(name));
    const paged = ({ items, cursor }: Page<Item>): Page<Item> => ({ items: items.map(shown), cursor });
    return {
      get: async (keys) => (await table.get(keys.map((key) => this.storedKey(key)))).map((item) => item && shown(item)),
      put: (item, condition) => table.put(this.storedKey(item), condition),
      delete: (key) => table.delete(this.storedKey(key)),
      query: async (pk, sk, page) => paged(await table.query(this.storedKey({ pk, sk }).pk, sk, page)),
      queryIndex: async (query) => paged(await table.queryIndex(query)),
      scan: async (cursor) => paged(await table.scan(cursor)),
      identity: () => table.identity(),
    };
  }
}

function renamed<K extends Key>(key: K, rename: (name: string) => string): K {
  const pk = key.pk.replace(/^[^/]+/, rename);
  return pk === key.pk ? key : { ...key, pk };
}
