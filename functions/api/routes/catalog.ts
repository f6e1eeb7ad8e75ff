import { describeReply } from '../../lifecycle/index.ts';
import type { Exchange } from '../../osb/exchange.ts';
import { readReply, said } from '../../osb/reply.ts';
import type { AppContext } from '../http/context.ts';
import { json } from '../http/respond.ts';
import { serveCatalog } from '../requests/serve-catalog.ts';

export async function catalog(c: AppContext): Promise<Response> {
  c.get('fields').endpoint = 'catalog';
  const served = await serveCatalog(c.get('services'), c.get('request'));
  if ('failure' in served) return noCatalog(c, served.failure);
  return json(200, served.text, served.stale ? { 'x-osb-guard-stale': 'true' } : {});
}

/** Whoever registers the broker needs its own words, which must stay out of the log. */
function noCatalog(c: AppContext, exchange: Exchange): Response {
  const reply = readReply(exchange, c.get('receivedAt'));
  const detail = `${describeReply(reply)} The guard has no earlier copy of its catalog.`;
  const { text: short, fullText: text = short } = said('', reply);
  c.get('fields').detail = detail;
  return json(502, { description: text ? `${detail} The broker said: ${text}` : detail });
}
