import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const internals = require('dynalite/db');
const { create } = internals;

type Found = (error: unknown, table?: object) => void;

/** The same store, without the waste that each call to it would pay for. */
internals.create = (options: { path?: string }) => {
  const store = create(options);
  const { db, getTable, tableDb } = store;

  // A read of a small LevelDB is quicker than handing it to another thread.
  if (options.path) db._get = async (key: string, how: object) => db._getSync(key, how);

  // A call about items first reads and parses its table's description. Calls about the table itself pass `false`.
  const tables = new Map<string, object>();
  store.getTable = (name: string, found: Found | false, ...rest: Found[]) => {
    if (!found) return getTable(name, found, ...rest);
    if (tables.has(name)) return found(null, tables.get(name));
    getTable(name, (error: unknown, table?: object) => {
      if (table) tables.set(name, table);
      found(error, table);
    });
  };
  const { put } = tableDb;
  tableDb.put = (name: string, table: object, done: (error: unknown) => void) =>
    put(name, table, (error: unknown) => {
      tables.delete(name);
      done(error);
    });
  return store;
};
