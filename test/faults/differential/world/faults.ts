import type { Exchange } from '../../../../functions/osb/exchange.ts';
import type { Random } from '../../simulation/world/random.ts';
import type { Time } from '../../simulation/world/time.ts';
import type { Broker, Call, Said } from './broker.ts';

/** What a fault strikes: every call, the resource's changing calls, those of the user's step, or its polls. */
type Scope = 'all' | 'resource' | 'step' | 'polls';

const SCOPES = {
  down: ['all'],
  'gateway 502': ['all'],
  'router 404': ['all'],
  '429': ['all', 'resource'],
  '422 ConcurrencyError': ['resource'],
  '500 with a reason': ['all', 'resource', 'step', 'step', 'polls'],
  '500 without a reason': ['resource', 'step'],
  '500 after acting': ['step'],
  'reset after acting': ['step'],
  slow: ['resource', 'step'],
  'gateway 504': ['step'],
  '400 with a reason': ['step'],
  'failing jobs': ['step'],
} as const satisfies Record<string, Scope[]>;

type Kind = keyof typeof SCOPES;

/** It lasts for a time, however many calls come. So retrying faster gets nobody past it sooner. */
export interface Fault {
  kind: Kind;
  scope: Scope;
  forMs: number;
  /** How long a slow call takes, or how long after a gateway's 504 it lands. */
  takesMs: number;
}

/** No retry mends these. As a second fault they would strike whichever play happened to retry just then. */
const FINAL: Kind[] = ['400 with a reason', 'failing jobs'];
const KINDS = Object.keys(SCOPES) as Kind[];
const GATEWAY_WAITS_MS = 30_000;
const HOP_MS = 20;

export function pickFaults(random: Random): Fault[] {
  const pick = (kinds: Kind[]): Fault => {
    // The commonest fault in the field counts three times.
    const kind = random.pick([...kinds, '500 with a reason', '500 with a reason']);
    // Within the default `settleFor`, which the guard's promises assume of a call that nobody waits for.
    return {
      kind,
      scope: random.pick(SCOPES[kind]),
      forMs: random.span(2000, 300_000),
      takesMs: random.span(3000, 110_000),
    };
  };
  const first = pick(KINDS);
  return random.chance(0.25) ? [first, pick(KINDS.filter((kind) => !FINAL.includes(kind)))] : [first];
}

const json = ({ status, body }: Said): Exchange => ({ kind: 'answered', status, body: JSON.stringify(body) });
const page = (status: number): Exchange => ({ kind: 'answered', status, body: '<html>No backend.</html>' });

/** The way to the broker, on which the story's faults lie. */
export class Faults {
  /** Calls that the broker is still working on. */
  open = 0;
  private target?: { method: string; key: string; since: number };

  constructor(
    private readonly time: Time,
    private readonly broker: Broker,
    private readonly faults: Fault[],
  ) {}

  begin(method: string, key: string): void {
    this.target = { method, key, since: this.time.now };
  }

  leftMs(): number {
    if (!this.target) return 0;
    return Math.max(0, this.faults.reduce((end, { forMs }) => end + forMs, this.target.since) - this.time.now);
  }

  async call(call: Call): Promise<Exchange> {
    const { broker, time } = this;
    const fault = this.faultFor(call);
    const after = (ms: number, exchange: Exchange) => time.sleep(ms).then(() => exchange);
    switch (fault?.kind) {
      case undefined:
        return json(await this.land(call, HOP_MS));
      case 'down':
        return after(HOP_MS, { kind: 'unsent', problem: { kind: 'connectionRefused' } });
      case 'gateway 502':
        return after(HOP_MS, page(502));
      case 'router 404':
        return after(HOP_MS, page(404));
      case '429':
        return after(HOP_MS, json({ status: 429, body: {} }));
      case '422 ConcurrencyError':
        return after(HOP_MS, json({ status: 422, body: { error: 'ConcurrencyError' } }));
      case '500 with a reason':
        return after(HOP_MS, json(broker.refusal(500)));
      case '500 without a reason':
        return after(HOP_MS, json({ status: 500, body: {} }));
      case '400 with a reason':
        return after(HOP_MS, json(broker.refusal(400)));
      case 'failing jobs':
        return json(await this.land({ ...call, jobFails: true }, HOP_MS));
      case '500 after acting': {
        // A broker that has answered with an error has stopped, so it starts no job.
        const said = await this.land({ ...call, acceptsIncomplete: false }, HOP_MS);
        return json(said.status < 300 ? broker.refusal(500) : said);
      }
      case 'reset after acting':
        await this.land(call, HOP_MS);
        return { kind: 'lost', problem: { kind: 'connectionClosed' } };
      case 'slow':
        return json(await this.land(call, fault.takesMs));
      case 'gateway 504':
        void this.land(call, GATEWAY_WAITS_MS + fault.takesMs);
        return after(GATEWAY_WAITS_MS, page(504));
    }
  }

  private async land(call: Call, ms: number): Promise<Said> {
    this.open++;
    await this.time.sleep(ms);
    this.open--;
    return this.broker.handle(call);
  }

  private faultFor({ method, key, poll }: Call): Fault | undefined {
    const { target, time } = this;
    if (!target) return undefined;
    let end = target.since;
    const fault = this.faults.find(({ forMs }) => {
      end += forMs;
      return time.now < end;
    });
    const own = key === target.key;
    const struck = {
      all: true,
      resource: own && method !== 'GET',
      step: own && method === target.method,
      polls: own && poll,
    };
    return fault && struck[fault.scope] ? fault : undefined;
  }
}
