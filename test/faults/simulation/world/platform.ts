import type { PlatformKind } from '../../../../functions/config/config.ts';
import { SECRET } from '../checker/secrecy.ts';
import { isBinding, type Request } from '../ledger.ts';
import type { Simulation } from '../simulation.ts';
import { PLAN, SERVICE } from './broker.ts';

export interface Profile {
  name: string;
  /** Given only for the two kinds that retry for days by themselves. Half the seeds leave it out of the config. */
  kind?: PlatformKind;
  answerWithinMs: number;
  /** The requests on which it sends `accepts_incomplete`. */
  async: 'all' | 'instances' | 'none';
  /** It repeats its request before each poll. */
  repeats?: boolean;
  /** After a create that failed or timed out, it sends a DELETE. */
  cleansUp?: boolean;
  /** How many times it polls, or repeats a request that got no verdict, before it gives up. */
  patience: number;
}

export const PROFILES: Profile[] = [
  { name: 'cloud-foundry', answerWithinMs: 50_000, async: 'all', cleansUp: true, patience: 12 },
  { name: 'korifi', kind: 'korifi', answerWithinMs: 50_000, async: 'all', repeats: true, patience: 8 },
  {
    name: 'service-catalog',
    kind: 'service-catalog',
    answerWithinMs: 50_000,
    async: 'instances',
    cleansUp: true,
    patience: 10,
  },
  { name: 'service-manager', answerWithinMs: 8000, async: 'all', cleansUp: true, patience: 3 },
  { name: 'synchronous', answerWithinMs: 8000, async: 'none', patience: 3 },
];

export type Intent = Pick<Request, 'kind' | 'key' | 'tag' | 'about'> &
  Partial<Pick<Request, 'acceptsIncomplete' | 'identity'>>;
export type Result = 'succeeded' | 'refused' | 'failed' | 'unknown';

const METHODS = { create: 'PUT', update: 'PATCH', delete: 'DELETE', poll: 'GET', fetch: 'GET' };

export class Platform {
  constructor(
    private readonly sim: Simulation,
    readonly profile: Profile,
  ) {}

  /** Sees a change through as this kind of platform does. Without `polls`, a 202 is the last that it hears. */
  async pursue(intent: Intent, { polls = true } = {}): Promise<Result> {
    const { time, random } = this.sim;
    const { repeats, patience } = this.profile;
    let accepted: Request | undefined;
    for (let round = 0; round < patience; round++) {
      if (round > 0) await time.sleep(random.span(1000, 30_000) * round);
      if (!accepted || repeats) {
        const request = await this.sendWithCopies(intent);
        const { status = 503, body } = request;
        if (status === 200 || status === 201 || status === 410) return 'succeeded';
        if (status === 202 && !polls) return 'unknown';
        if (status === 202) accepted = request;
        else if (status < 500 && body?.error !== 'ConcurrencyError') return 'refused';
        else if (random.chance(0.5)) return status === 502 ? 'failed' : 'unknown';
        else continue;
        if (!repeats) continue;
      }
      const state = (await this.poll(accepted)).body?.state;
      if (state === 'succeeded' && intent.kind === 'create' && isBinding(intent.key))
        await this.send({ kind: 'fetch', key: intent.key });
      if (state === 'succeeded' || state === 'failed') return state;
    }
    return 'unknown';
  }

  poll(about: Request): Promise<Request> {
    return this.send({ kind: 'poll', key: about.key, about });
  }

  /** One request, through the shipped api. */
  async send(intent: Intent): Promise<Request> {
    const { sim } = this;
    const { ledger, time, checker } = sim;
    const { name, async } = this.profile;
    const { kind, key } = intent;
    const id = nextId(sim);
    const request: Request = {
      identity: id,
      acceptsIncomplete: async === 'all' || (async === 'instances' && !isBinding(key)),
      ...intent,
      id,
      platform: name,
      startedAt: time.now,
    };
    ledger.requests.set(request.id, request);
    ledger.of(key).requests.push(request);
    const label = `${request.id} ${kind} ${key} ${request.tag ?? request.about?.body?.operation ?? ''}`.trim();
    const copy = request.identity === id ? '' : `, a copy of ${request.identity}`;
    sim.trace(key, name, () => `${label}${request.acceptsIncomplete ? '' : ', synchronous'}${copy}`);

    const answer = await sim
      .invoke('api', key, async (process) => {
        const { rawPath, http } = httpOf(request, sim.deployment.brokerName);
        const response = await sim.deployment.appOf(process).fetch(http, { rawPath });
        const text = await response.text();
        request.troubled = process.troubled;
        return { response, text };
      })
      .catch(() => undefined);
    request.endedAt = time.now;
    request.troubled ||= !answer;
    request.status = answer?.response.status;
    sim.trace(
      key,
      name,
      () => `${label}: ${request.status ?? 'no answer'} ${answer?.text.replaceAll(SECRET, '…').slice(0, 160) ?? ''}`,
    );
    request.body = answer && parse(answer.text);
    if (answer) checker.answered(request, answer.response.headers);
    return request;
  }

  /** Copies that arrive at once, or after whatever the platform does next. They have the original's request identity. */
  private sendWithCopies(original: Intent): Promise<Request> {
    const { time, random, settings } = this.sim;
    const intent = { ...original, identity: nextId(this.sim) };
    while (random.chance(settings.duplicateRate * (this.profile.repeats ? 0.3 : 1))) {
      const copy = random.chance(0.15) ? { ...intent, acceptsIncomplete: random.chance(0.5) } : intent;
      this.sim.spawn(time.sleep(random.span(1, 120_000) - 1).then(() => this.send(copy)));
    }
    return this.send(intent);
  }
}

const nextId = ({ ledger }: Simulation): string => `r${ledger.requests.size + 1}`;

function parse(text: string): Request['body'] {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function httpOf({ id, identity, platform, kind, key, tag, about, acceptsIncomplete }: Request, broker: string) {
  const rawPath = `/${broker}/v2/service_instances/${key.replace('/', '/service_bindings/')}${kind === 'poll' ? '/last_operation' : ''}`;
  const query =
    kind === 'poll'
      ? `operation=${encodeURIComponent(String(about?.body?.operation))}`
      : `accepts_incomplete=${acceptsIncomplete}`;
  const parameters = { tag, password: SECRET, padding: tag?.endsWith('large') ? 'x'.repeat(20_000) : undefined };
  const body =
    tag && JSON.stringify({ service_id: SERVICE, plan_id: PLAN, organization_guid: 'o', space_guid: 's', parameters });
  const headers = {
    authorization: `Basic ${btoa(`${platform}:${SECRET}`)}`,
    'content-length': String(body?.length ?? 0),
    'x-broker-api-version': '2.17',
    'x-broker-api-request-identity': identity,
    'x-broker-api-originating-identity': `cloudfoundry ${btoa(JSON.stringify({ user_id: id }))}`,
  };
  const url = `https://guard.invalid${rawPath}?${query}&service_id=${SERVICE}&plan_id=${PLAN}`;
  return { rawPath, http: new globalThis.Request(url, { method: METHODS[kind], headers, body }) };
}
