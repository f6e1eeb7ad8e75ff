import type { Exchange } from '../../../../functions/osb/exchange.ts';
import { parseObject } from '../../../../local/demo-broker/call.ts';
import { PlatformClient, type RawAnswer, type RequestOptions } from '../../../../local/platform-client.ts';
import type { Timing } from '../../../behaviour/platforms/timing.ts';
import type { Time } from '../../simulation/world/time.ts';

export const LOGIN = { username: 'platform', password: 'platform-password' };

export interface Sent {
  method: string;
  /** From `/v2` on. */
  path: string;
  query: URLSearchParams;
  headers: Record<string, string>;
  body?: string;
}

/** Whatever a platform has registered: the broker, or the guard. */
export type Server = (sent: Sent) => Promise<Exchange>;

/** The tests' platform client, with a function in place of its socket. */
export class VirtualClient extends PlatformClient {
  constructor(
    private readonly server: Server,
    /** Added to each request. */
    private readonly always: Record<string, string>,
  ) {
    super('', LOGIN);
  }

  override async request(method: string, target: string, options: RequestOptions = {}): Promise<RawAnswer> {
    const [path = '', written] = target.split('?');
    const query = new URLSearchParams(written);
    for (const [name, value] of defined({ ...options.query, ...this.always })) query.append(name, value);
    const headers = Object.fromEntries(defined(options.headers ?? {}));
    const exchange = await this.server({
      method,
      path,
      query,
      headers,
      body: options.body && JSON.stringify(options.body),
    });
    if (exchange.kind !== 'answered')
      throw Object.assign(new Error(exchange.problem.kind), {
        code: exchange.kind === 'lost' ? 'ECONNRESET' : 'ECONNREFUSED',
      });
    const { status, body: text = '' } = exchange;
    return { status, headers: { 'content-type': 'application/json' }, text, json: parseObject(text) };
  }
}

export function virtualTiming(time: Time): Timing {
  return {
    now: () => time.now,
    sleep: (ms) => time.sleep(ms),
    within: (ms, work) =>
      new Promise((resolve, reject) => {
        const cancel = time.after(ms, () => resolve(undefined));
        work().then(resolve, reject).finally(cancel);
      }),
  };
}

function defined(fields: Record<string, string | undefined>): [string, string][] {
  return Object.entries(fields).filter((field): field is [string, string] => field[1] !== undefined);
}
