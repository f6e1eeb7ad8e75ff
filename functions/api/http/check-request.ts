import type { Next } from 'hono';
import { findBroker } from '../../config/config.ts';
import { inTime } from '../requests/in-time.ts';
import type { AppContext } from './context.ts';
import { HttpError } from './errors.ts';
import { passedOn, requireApiVersion, userOf } from './headers.ts';
import { logIn } from './login.ts';

const SPEC_QUERY = new Set(['accepts_incomplete', 'service_id', 'plan_id', 'operation']);

/** Login, broker, permission and version, in that order. */
export async function gate(c: AppContext, next: Next): Promise<void> {
  const services = c.get('services');
  const fields = c.get('fields');
  const platform = await logIn(services, c.req.header('authorization'));
  fields.platform = platform.name;
  const broker = findBroker(services.config, c.req.path.split('/')[1]);
  if (!broker) throw new HttpError(404, 'There is no such broker. Its routes are under /<broker>/v2/.');
  fields.broker = broker.name;
  if (!platform.brokers.includes(broker.name)) throw new HttpError(403, 'This platform may not use this broker.');
  requireApiVersion(c);

  const user = userOf(c);
  fields.userId = user.userId;
  const query = [...queryOf(c)].filter(([name]) => !SPEC_QUERY.has(name.toLowerCase()));
  const { requestIdentity } = fields;
  const forwarded = { headers: passedOn(c), query };
  const request = { platform, broker, receivedAt: c.get('receivedAt'), forwarded, ...user, requestIdentity };
  c.set('request', request);
  c.set('services', inTime(services, request));
  await next();
}

export function queryOf(c: AppContext): URLSearchParams {
  const { url } = c.req;
  const start = url.indexOf('?');
  return new URLSearchParams(start < 0 ? '' : url.slice(start + 1));
}
