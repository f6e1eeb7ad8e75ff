import type { BrokerClient } from '../broker/broker-client.ts';
import { reportCall } from '../broker/report-call.ts';
import type { Broker } from '../config/config.ts';
import { LIMITS } from '../config/limits.ts';
import type { Exchange } from '../osb/exchange.ts';
import { type CatalogCopies, digestOf } from '../store/catalog-copy.ts';
import type { Clock } from '../support/clock.ts';
import { reportError } from '../telemetry/report-error.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { type Catalog, parseCatalog } from './catalog.ts';

export interface Fetched {
  exchange: Exchange;
  catalog?: Catalog;
}

interface Known {
  catalog: Catalog;
  digest: string;
  checkedAt: number;
}

/** By broker. */
export type KnownCatalogs = Map<string, Known>;

/** How long a process trusts its own copy of the stored catalog, which saves most new requests a read. */
const TRUST_MS = 5000;

/** Each broker's catalog: live, and the last good copy. */
export class Catalogs {
  constructor(
    private readonly client: BrokerClient,
    private readonly copies: CatalogCopies,
    private readonly clock: Clock,
    private readonly telemetry: Telemetry,
    private readonly known: KnownCatalogs,
  ) {}

  /** Asks the broker, and keeps a good answer as the last good copy. */
  async fetch(broker: Broker, headers: Record<string, string>, hangUpAt: number): Promise<Fetched> {
    const exchange = await this.call(broker, headers, hangUpAt);
    if (exchange.kind !== 'answered' || exchange.status !== 200 || exchange.body === undefined) return { exchange };
    const digest = digestOf(exchange.body);
    const known = this.known.get(broker.name);
    const catalog = known?.digest === digest ? known.catalog : parseCatalog(exchange.body);
    if (!catalog) return { exchange };
    this.known.set(broker.name, { catalog, digest, checkedAt: this.clock.now() });
    await this.copies.write(broker.name, exchange.body, digest).catch((error: unknown) => this.report(broker, error));
    return { exchange, catalog };
  }

  /** The last good copy. While the table is down, that is the last one that this process saw. */
  async stored(broker: Broker): Promise<Catalog | undefined> {
    const known = this.known.get(broker.name);
    const checkedAt = this.clock.now();
    if (known && checkedAt < known.checkedAt + TRUST_MS) return known.catalog;
    try {
      const pointer = await this.copies.pointer(broker.name);
      if (!pointer) return known?.catalog;
      const catalog =
        known?.digest === pointer.digest ? known.catalog : parseCatalog(await this.copies.read(broker.name, pointer));
      if (catalog) this.known.set(broker.name, { catalog, digest: pointer.digest, checkedAt });
      return catalog;
    } catch (error) {
      this.report(broker, error);
      return known?.catalog;
    }
  }

  /** Whether the broker itself is there, and not only a router that answers 404 to every path. */
  async answers(broker: Broker, headers: Record<string, string>, hangUpAt: number): Promise<boolean> {
    const exchange = await this.call(broker, headers, hangUpAt);
    if (exchange.kind !== 'answered' || exchange.status !== 200) return false;
    return exchange.body === undefined || parseCatalog(exchange.body) !== undefined;
  }

  private async call(broker: Broker, headers: Record<string, string>, hangUpAt: number): Promise<Exchange> {
    const startedAt = this.clock.now();
    const call = { path: ['catalog'], query: [], headers, hangUpAt, maxReplyBytes: LIMITS.catalogBytes };
    const exchange = await this.client.call(broker, { method: 'GET', ...call });
    const requestIdentity = headers['x-broker-api-request-identity'];
    reportCall(
      this.telemetry,
      { broker: broker.name, method: 'GET', endpoint: 'catalog', requestIdentity },
      exchange,
      this.clock.now() - startedAt,
    );
    return exchange;
  }

  private report(broker: Broker, error: unknown): void {
    reportError(this.telemetry, error, { broker: broker.name, endpoint: 'catalog' });
  }
}
