import { queryOf } from '../http/check-request.ts';
import type { AppContext } from '../http/context.ts';
import { refusalError } from '../http/errors.ts';
import { resourceRequest } from '../http/resource.ts';
import { json, relay } from '../http/respond.ts';
import { fetchResource } from '../requests/fetch-resource.ts';

export async function fetch(c: AppContext): Promise<Response> {
  const fetched = await fetchResource(c.get('services'), resourceRequest(c, 'fetch', Object.fromEntries(queryOf(c))));
  if ('refusal' in fetched) throw refusalError(fetched.refusal);
  return 'body' in fetched ? json(200, fetched.body) : relay(fetched.reply);
}
