import type { BrokerClient } from '../../functions/broker/broker-client.ts';
import { type Broker, type Config, readTimeoutMs } from '../../functions/config/config.ts';
import { LIMITS } from '../../functions/config/limits.ts';
import type { Exchange } from '../../functions/osb/exchange.ts';
import { areaOf, describeProblem, type ProblemArea } from '../../functions/osb/problem.ts';
import { isObject, type JsonObject, objectOf, parseObject } from '../../functions/support/json.ts';
import { counted } from '../words.ts';
import { type CatalogFault, catalogFaults } from './catalog-faults.ts';

export interface Finding {
  ok: boolean;
  detail: string;
}

/** A step that the call did not get to is absent. */
export interface Steps {
  reachable?: Finding;
  tls?: Finding;
  login?: Finding;
  catalog?: Finding;
}

export interface BrokerReport extends Steps {
  broker: string;
  faults: CatalogFault[];
  warnings: string[];
}

const API_VERSION = '2.17';

const good = (detail: string): Finding => ({ ok: true, detail });
const bad = (detail: string): Finding => ({ ok: false, detail });

/** One GET of the catalog, through the client and the login that the guard uses. */
export async function checkBroker(client: BrokerClient, config: Config, broker: Broker): Promise<BrokerReport> {
  const exchange = await client.call(broker, {
    method: 'GET',
    path: ['catalog'],
    query: [],
    headers: { 'x-broker-api-version': API_VERSION },
    hangUpAt: Date.now() + readTimeoutMs(broker.policy),
    maxReplyBytes: LIMITS.catalogBytes,
  });
  const report: BrokerReport = { broker: broker.name, ...stepsOf(exchange, broker), faults: [], warnings: [] };
  if (exchange.kind !== 'answered' || exchange.status !== 200) return report;

  if (exchange.body === undefined) return { ...report, catalog: bad('it is over 5 MiB, or not UTF-8') };
  const services = parseObject(exchange.body, LIMITS.replyDepth)?.services;
  if (!Array.isArray(services) || !services.every(isObject))
    return { ...report, catalog: bad('the answer is not a JSON object with a list of "services"') };
  const plans = services.flatMap(({ plans }) => (Array.isArray(plans) ? plans.map(objectOf) : []));
  return {
    ...report,
    catalog: good(`${counted(services.length, 'service')}, ${counted(plans.length, 'plan')}`),
    faults: catalogFaults(services),
    warnings: planWarnings(config, broker, plans),
  };
}

const STEP_OF_AREA: Record<ProblemArea, keyof Steps> = {
  request: 'reachable',
  network: 'reachable',
  tls: 'tls',
  certificate: 'tls',
  login: 'login',
};

function stepsOf(exchange: Exchange, broker: Broker): Steps {
  if (exchange.kind !== 'answered') {
    return { [STEP_OF_AREA[areaOf(exchange.problem)]]: bad(describeProblem(exchange.problem)) };
  }
  const { status } = exchange;
  const tls = good(broker.url.startsWith('https:') ? 'certificate verified' : 'not used: the URL is plain HTTP');
  const reached = { reachable: good(`answered ${status}`), tls };
  if (status === 200) return { ...reached, login: good(broker.auth ? 'accepted' : 'none is configured or needed') };
  if (status === 401 || status === 403) return { ...reached, login: bad(`refused with ${status}`) };
  return { ...reached, catalog: bad(`answered ${status}${hintFor(status, broker)}`) };
}

function hintFor(status: number, { apiVersion = API_VERSION }: Broker): string {
  if (status === 412) return ` to API version ${apiVersion}. Set "apiVersion" to one that it serves`;
  if (status === 404) return '. The "url" must be what comes before /v2/catalog';
  return status >= 300 && status < 400 ? ', and the guard follows no redirect' : '';
}

/** Plans in the config that the catalog lacks, which is mostly a name written for an id. */
function planWarnings({ platforms }: Config, broker: Broker, plans: JsonObject[]): string[] {
  const offered = (id: string): boolean => plans.some((plan) => plan.id === id);
  const blind = platforms.filter(
    ({ brokers, plans }) => brokers.includes(broker.name) && plans && !plans.some(offered),
  );
  return [
    ...broker.plans
      .filter(({ id }) => !offered(id))
      .map(({ id }) => `brokers.${broker.name}.plans.${id} is the id of no plan in the catalog`),
    ...blind.map(({ name }) => `platforms.${name}.plans hides every plan of this broker`),
  ];
}
