import type { RawExchange } from '../../broker/broker-client.ts';
import { reportCall } from '../../broker/report-call.ts';
import { encoded } from '../../broker/request.ts';
import { LIMITS } from '../../config/limits.ts';
import type { ResourceId } from '../../lifecycle/index.ts';
import type { AppContext } from '../http/context.ts';
import { HttpError } from '../http/errors.ts';

/** Beside those that go with every call. None can change the method or the path, as `X-Original-URL` would. */
const PASSED_ON = ['accept', 'content-type', 'content-encoding', 'idempotency-key', 'if-match', 'if-none-match'];

export interface Relay {
  /** Checked and encoded. */
  path: string;
  body?: Uint8Array;
  hangUpAt: number;
  maxReplyBytes?: number;
  /** The guard has read the body as JSON, so the broker must not be told to read it in another way. */
  json?: boolean;
}

/** Sends the platform's request to the broker. The log gets neither its path nor its query, which may hold secrets. */
export async function relayOnce(c: AppContext, relay: Relay): Promise<RawExchange> {
  const { path, body, hangUpAt, maxReplyBytes = LIMITS.relayedReplyBytes } = relay;
  const { brokerClient, clock, telemetry } = c.get('services');
  const { broker, forwarded } = c.get('request');
  const own = Object.entries(c.req.header()).filter(([name]) => PASSED_ON.includes(name));
  const asJson = [...own.filter(([name]) => !name.startsWith('content-')), ['content-type', 'application/json']];
  const startedAt = clock.now();
  const exchange = await brokerClient.relay(broker, {
    method: c.req.method,
    target: path + new URL(c.req.url).search,
    headers: { ...forwarded.headers, ...Object.fromEntries(relay.json ? asJson : own) },
    body: body?.length ? body : undefined,
    hangUpAt,
    maxReplyBytes,
  });
  reportCall(telemetry, { ...c.get('fields'), verdict: 'passedOn' }, exchange, clock.now() - startedAt);
  return exchange;
}

/** With the ids spelled as in the guard's own calls, so that the broker sees the resource whose owner was checked. */
export function pathOfResource({ instanceId, bindingId }: ResourceId): string {
  const binding = bindingId === undefined ? '' : `/service_bindings/${encoded(bindingId)}`;
  return `/v2/service_instances/${encoded(instanceId)}${binding}`;
}

/** A relayed request is not stored, so it can't wait for the end of a pause. */
export async function refuseIfPaused(c: AppContext): Promise<void> {
  if (c.req.method === 'GET' || c.req.method === 'HEAD') return;
  if (await c.get('services').store.pauseOf(c.get('request').broker.name)) throw pausedError();
}

export function pausedError(): HttpError {
  return new HttpError(503, 'An operator has paused this broker, so the request was not sent. Repeat it later.');
}
