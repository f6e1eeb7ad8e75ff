import { type Broker, type Config, storedNameOf } from '../config/config.ts';

/** A name that records are, or were, stored under. */
export interface PastName {
  name: string;
  /** Every address that it has had. None if it left the config before the table kept addresses. */
  addresses: string[];
  /** The names that had left the config when this one entered it. */
  after?: string[];
}

/** A broker that may be `from` under a new name. */
export interface Rename {
  broker: string;
  from: string;
  /** False if the table does not know which URL `from` had. */
  sameUrl: boolean;
}

/** A URL without the parts in which two spellings of one broker differ. A move to `https:` keeps the broker. */
export function addressOf(url: string): string {
  const { hostname, port, pathname } = new URL(url);
  return `${hostname.replace(/\.$/, '')}${port && `:${port}`}${pathname.replace(/\/+$/, '')}`;
}

/** Gives the same array if it has every broker's name and address already. */
export function withBrokers(history: PastName[], { brokers }: Config): PastName[] {
  let next = history;
  for (const broker of brokers) {
    const [name, address] = [storedNameOf(broker), addressOf(broker.url)];
    const past = next.find((each) => each.name === name);
    if (past?.addresses.includes(address)) continue;
    const after = past ? past.after : namesThatLeft(history, brokers);
    next = [...next.filter((each) => each !== past), { name, addresses: [...(past?.addresses ?? []), address], after }];
  }
  return next;
}

/** The other stored names of this one's broker. A name whose address is not known may have had any. */
export function otherNames(history: PastName[], name: string): string[] {
  const family = new Set(history.filter((past) => past.name === name));
  // A set's loop visits what is added meanwhile, so this follows a broker that was renamed and then moved.
  for (const { addresses } of family) {
    for (const past of history) if (past.addresses.some((address) => addresses.includes(address))) family.add(past);
  }
  return history
    .filter((past) => past.name !== name && (family.has(past) || past.addresses.length === 0))
    .map((past) => past.name);
}

/** Two names that were in the config together are no rename. Any `storedAs` says that the operator has decided. */
export function likelyRenames(stored: PastName[], config: Config): Rename[] {
  const history = withBrokers(stored, config);
  const left = namesThatLeft(history, config.brokers);
  const pastOf = (name: string): PastName | undefined => history.find((past) => past.name === name);
  return config.brokers
    .filter(({ storedAs }) => storedAs === undefined)
    .flatMap(({ name }) =>
      otherNames(history, name)
        .filter((from) => left.includes(from) && pastOf(name)?.after?.includes(from))
        .map((from) => ({ broker: name, from, sameUrl: pastOf(from)?.addresses.length !== 0 })),
    );
}

function namesThatLeft(history: PastName[], brokers: Broker[]): string[] {
  return history.map(({ name }) => name).filter((name) => !brokers.some((broker) => storedNameOf(broker) === name));
}
