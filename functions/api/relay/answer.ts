import type { RawAnswer, RawExchange } from '../../broker/broker-client.ts';
import { basePathOf } from '../../broker/request.ts';
import type { Broker } from '../../config/config.ts';
import { LIMITS } from '../../config/limits.ts';
import { describeProblem } from '../../osb/problem.ts';
import { HttpError } from '../http/errors.ts';

/** Tells the broker's own answer from one of the guard's with the same status. */
export const RELAYED_HEADER = 'x-osb-guard-relayed';

const PASSED_BACK = ['content-type', 'content-encoding', 'content-disposition', 'etag', 'retry-after', 'allow'];
const WITHOUT_BODY = [204, 205, 304];

/** The broker's status, content type and bytes. Throws if there is no whole answer to pass on. */
export function asItCame(broker: Broker, exchange: RawExchange): Response {
  const { status, headers: given, bytes } = wholeAnswer(exchange);
  const headers: Record<string, string> = { [RELAYED_HEADER]: 'true' };
  // This is what HTTP takes a missing content type to mean. The adapters would take the body for text.
  if (bytes.length > 0) headers['content-type'] = 'application/octet-stream';
  for (const name of PASSED_BACK) if (given[name]) headers[name] = String(given[name]);
  const location = given.location && throughGuard(broker, given.location);
  if (location) headers.location = location;
  return new Response(WITHOUT_BODY.includes(status) ? null : new Uint8Array(bytes), { status, headers });
}

function wholeAnswer(exchange: RawExchange): Required<RawAnswer> {
  if (exchange.kind !== 'answered') {
    const { kind, problem } = exchange;
    const what =
      kind === 'unsent'
        ? 'The request did not reach the broker'
        : 'The broker got the request, and gave no whole answer';
    throw new HttpError(problem.kind === 'answerTimedOut' ? 504 : 502, `${what} (${describeProblem(problem)}).`);
  }
  const { status, bytes } = exchange;
  if (status < 200 || status > 599)
    throw new HttpError(502, `The broker answered ${status}, which is no final status.`);
  if (bytes && bytes.length <= LIMITS.relayedReplyBytes) return { ...exchange, bytes };
  const limitMiB = LIMITS.relayedReplyBytes / 1024 ** 2;
  throw new HttpError(
    502,
    `The broker answered ${status}, with a body larger than the ${limitMiB} MiB that is relayed.`,
  );
}

/** A place at the broker becomes the same place at the guard. Any other on the broker's host is left out. */
function throughGuard(broker: Broker, location: string): string | undefined {
  // Such as `jobs/7`, which means the same on both sides.
  if (!/^([/\\]|[a-z][a-z\d+.-]*:)/i.test(location)) return location;
  if (!URL.canParse(location, broker.url)) return undefined;
  const server = new URL(broker.url);
  const { hostname, origin, pathname, search } = new URL(location, server);
  if (hostname !== server.hostname) return location;
  const base = basePathOf(server);
  const within = origin === server.origin && pathname.startsWith(`${base}/`);
  return within ? `/${broker.name}${pathname.slice(base.length)}${search}` : undefined;
}
