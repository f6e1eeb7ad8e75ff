import { queryOf } from '../http/check-request.ts';
import type { AppContext } from '../http/context.ts';
import { refusalError } from '../http/errors.ts';
import { resourceRequest } from '../http/resource.ts';
import { json, relay, retryAfter } from '../http/respond.ts';
import { lastOperation } from '../requests/last-operation.ts';

export async function poll(c: AppContext): Promise<Response> {
  const query = Object.fromEntries(queryOf(c));
  const polled = await lastOperation(
    c.get('services'),
    resourceRequest(c, 'poll', query),
    query.operation || undefined,
  );
  if ('refusal' in polled) throw refusalError(polled.refusal);
  if ('reply' in polled) return relay(polled.reply);

  const { state, description, instanceUsable, updateRepeatable, retryAfterMs = 0, extra } = polled.progress;
  c.get('fields').verdict = state;
  const body = {
    state,
    description: description || undefined,
    instance_usable: instanceUsable,
    update_repeatable: updateRepeatable,
    ...extra,
  };
  return json(200, body, state === 'in progress' ? retryAfter(retryAfterMs) : {});
}
