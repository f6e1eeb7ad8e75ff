import type { BrokerCall } from '../../../../functions/broker/broker-client.ts';
import type { Exchange } from '../../../../functions/osb/exchange.ts';
import { SECRET } from '../checker/secrecy.ts';
import type { Call } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import type { Said } from './broker.ts';

export const MISHAPS = [
  'unreachable',
  'routerNotFound',
  'tooManyRequests',
  'unauthorized',
  'concurrency',
  'rejects',
  'errorBefore',
  'errorAfter',
  'garbled',
  'gatewayDrops',
  'gatewayTimeout',
  'answerLost',
  'slow',
  'hangs',
] as const;

export type Mishap = (typeof MISHAPS)[number];

/** While the catalog answers, a router's 404 looks like that of a broker without the route. */
const OWN_ERRORS: Mishap[] = ['routerNotFound', 'concurrency', 'rejects', 'errorBefore', 'errorAfter'];

const isFetch = ({ method, poll }: Call): boolean => method === 'GET' && !poll;
const page = (status: number): Exchange => ({ kind: 'answered', status, body: `<html>${SECRET}</html>` });
const json = ({ status, body }: Said): Exchange => ({ kind: 'answered', status, body: JSON.stringify(body) });
const LOST: Exchange = { kind: 'lost', problem: { kind: 'connectionClosed' } };
const UNSENT: Exchange = { kind: 'unsent', problem: { kind: 'connectionRefused' } };

/** The way to the broker and back, and the broker's bad days. */
export class Network {
  constructor(private readonly sim: Simulation) {}

  /** `hangUpAt` is in true time. */
  async call(sent: BrokerCall, hangUpAt: number): Promise<Exchange> {
    const { sim } = this;
    const { time, random, settings, ledger, checker } = sim;
    if (time.now >= hangUpAt) return { kind: 'unsent', problem: { kind: 'noTimeLeft' } };
    if (sim.isOut('broker')) return UNSENT;
    if (sim.isOut('route')) return this.routeless(sent);
    const rate = sim.calm || settings.mishaps.length === 0 ? 0 : settings.mishapRate / (sent.method === 'GET' ? 2 : 1);
    const drawn = random.chance(rate) ? random.pick(settings.mishaps) : undefined;
    if (sent.path[0] === 'catalog')
      return (sim.script.mishaps?.catalog?.shift() ?? drawn) ? page(503) : json(sim.broker.catalog());

    const call = ledger.callOf(sent, time.now);
    const slow = call.method !== 'GET' && random.chance(settings.slowRate) ? 'slow' : undefined;
    const mishap = sim.script.mishaps?.[call.method]?.shift() ?? this.spare(call, drawn) ?? slow;
    if (mishap) sim.count('mishap', mishap);
    const what = `${call.method} ${call.key}${call.poll ? ' last_operation' : ''} (${call.request?.id})`;
    if (call.method !== 'GET' && mishap !== 'unreachable') {
      sim.trace(call.key, 'broker', () => `gets ${what}${mishap ? `, ${mishap}` : ''}`);
      checker.called(call);
      checker.load.called(call, hangUpAt);
      ledger.of(call.key).calls.push(call);
    }
    if (isFetch(call)) ledger.of(call.key).fetches.push(call);
    const exchange = await this.play(call, mishap, hangUpAt - time.now);
    call.exchange = exchange;
    sim.trace(call.key, 'broker', () => `${what}: ${summary(exchange)}`);
    return exchange;
  }

  private routeless(sent: BrokerCall): Exchange {
    const { ledger, time } = this.sim;
    const exchange: Exchange = { kind: 'answered', status: 404, body: '' };
    const call = sent.path[0] === 'catalog' ? undefined : ledger.callOf(sent, time.now);
    if (call && isFetch(call)) ledger.of(call.key).fetches.push({ ...call, exchange });
    return exchange;
  }

  /** If a broker denies the DELETE and fails the fetch too, nothing shows that it still has the resource. */
  private spare(call: Call, mishap: Mishap | undefined): Mishap | undefined {
    const denied = isFetch(call) && this.sim.ledger.present(call.key).some(({ undeletable }) => undeletable);
    return denied && mishap && OWN_ERRORS.includes(mishap)
      ? this.sim.checker.excuse('no error for the fetch after a denied DELETE', undefined)
      : mishap;
  }

  private async play(call: Call, mishap: Mishap | undefined, patienceMs: number): Promise<Exchange> {
    const { time, random, broker, settings } = this.sim;
    const quickMs = Math.min(random.span(5, 300), patienceMs);
    const after = (ms: number, exchange: Exchange): Promise<Exchange> => time.sleep(ms).then(() => exchange);
    // The first assumption: a call ends within `settleFor` of its connection, by any of the guard's clocks.
    const lateMs = (): number => Math.floor((settings.policy.settleForMs - settings.skewMs - 1) * random.next() ** 0.5);
    const landLate = (endMs: number, exchange: Exchange): Promise<Exchange> => {
      this.sim.spawn(this.land(call, endMs + lateMs()));
      return after(endMs, exchange);
    };

    switch (mishap) {
      case 'unreachable':
        return after(quickMs, UNSENT);
      case 'routerNotFound':
        return after(quickMs, page(404));
      case 'gatewayDrops':
        return after(quickMs, page(random.pick([502, 503])));
      case 'tooManyRequests':
        return after(quickMs, { ...json(broker.error(429)), retryAfter: String(random.span(1, 40)) } as Exchange);
      case 'unauthorized':
        return after(quickMs, json(broker.error(401)));
      case 'concurrency':
        return after(quickMs, json(broker.error(422, 'ConcurrencyError')));
      case 'rejects':
        return after(quickMs, json(call.method === 'GET' ? broker.error(503) : broker.reject(call)));
      case 'errorBefore':
        return after(quickMs, json(broker.error(500)));
      case 'errorAfter':
        // The second assumption: after an error of its own the broker has stopped, or its DELETE stops it.
        if (settings.traits.deleteOfRunning === 'misses' && call.method === 'PUT') call.acceptsIncomplete = false;
        await this.land(call, quickMs);
        return json(broker.error(500));
      case 'garbled':
        call.garbled = true;
        return { kind: 'answered', status: (await this.land(call, quickMs)).status, body: `{"${SECRET}` };
      case 'gatewayTimeout':
        return landLate(Math.min(random.span(100, 30_000), patienceMs), page(504));
      case 'answerLost':
        await this.land(call, quickMs);
        return LOST;
      case 'hangs':
        return landLate(patienceMs, LOST);
      case 'slow':
        return json(await this.land(call, Math.floor(patienceMs * random.next())));
      default:
        return json(await this.land(call, quickMs));
    }
  }

  /** The broker works on the call for this long, and then it takes effect. */
  private async land(call: Call, ms: number): Promise<Said> {
    const { time, broker } = this.sim;
    call.open = true;
    await time.sleep(ms);
    call.open = false;
    const said = broker.handle(call);
    call.status = said.status;
    if (call.method !== 'GET')
      this.sim.trace(call.key, 'broker', () => `handles ${call.method} ${call.key}: ${said.status}`);
    return said;
  }
}

function summary(exchange: Exchange): string {
  if (exchange.kind !== 'answered') return exchange.kind;
  return `${exchange.status} ${exchange.body?.replaceAll(SECRET, '…').slice(0, 70)}`;
}
