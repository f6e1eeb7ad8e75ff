import type { BrokerCall } from '../../../functions/broker/broker-client.ts';
import type { Exchange } from '../../../functions/osb/exchange.ts';
import { inWorld } from '../simulation/mutants.ts';
import * as shipped from '../simulation/product.ts';
import type { Product } from '../simulation/simulation.ts';

type Send = (call: BrokerCall) => Promise<Exchange>;

/** The guard, with something between it and the broker. */
export function calling(intercept: (call: BrokerCall, send: Send) => Promise<Exchange>): Product {
  return inWorld(({ brokerClient }) => ({
    brokerClient: { call: (broker, call) => intercept(call, (other) => brokerClient.call(broker, other)) },
  }));
}

/** A failure that comes before any 202 is told as a 202 all the same, and polls as `failed`. */
export const WITHOUT_LATE_202: Product = {
  ...shipped,
  createApp(services) {
    const app = shipped.createApp(services);
    const failures: unknown[] = [];
    const fetch: typeof app.fetch = async (request, env) => {
      const query = new URL(request.url).searchParams;
      const [, polled] = /^failure-(\d+)$/.exec(query.get('operation') ?? '') ?? [];
      if (polled) return Response.json({ state: 'failed', description: failures[Number(polled)] });
      const response = await app.fetch(request, env);
      if (response.status !== 502 || query.get('accepts_incomplete') !== 'true') return response;
      const count = failures.push(Object(await response.json()).description);
      return Response.json({ operation: `failure-${count - 1}` }, { status: 202 });
    };
    return Object.assign(Object.create(app), { fetch });
  },
};
