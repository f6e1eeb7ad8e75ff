import type { MiddlewareHandler } from 'hono';
import type { Services } from '../../shared/services.ts';
import type { LogFields, Metrics } from '../../telemetry/telemetry.ts';
import type { AppEnv } from './context.ts';
import { REQUEST_IDENTITY, requestIdentityOf } from './headers.ts';

/** Echoes the request identity, and writes one log line for the request. */
export function logRequest(services: Services): MiddlewareHandler<AppEnv> {
  const { clock, telemetry } = services;
  return async (c, next) => {
    const receivedAt = clock.now();
    const fields: LogFields = { method: c.req.method, requestIdentity: requestIdentityOf(c) };
    c.set('services', services);
    c.set('receivedAt', receivedAt);
    c.set('fields', fields);
    await next();

    const identity = c.req.header(REQUEST_IDENTITY);
    if (identity) c.res.headers.set(REQUEST_IDENTITY, identity);
    const durationMs = clock.now() - receivedAt;
    telemetry.log('request', { ...fields, status: c.res.status, durationMs });
    const metrics: Metrics = { Requests: 1, RequestLatency: durationMs };
    if (fields.verdict === 'duplicate') metrics.DuplicatesAbsorbed = 1;
    telemetry.measure(metrics, fields.broker);
  };
}
