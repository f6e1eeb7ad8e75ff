import { textOf } from '../support/json.ts';
import { asCreateReply, hasMalformedCredentials, hasPayload, unknownFields } from './envelope.ts';
import { type Answered, isGatewayError, isPassing, keep, type Reply, said } from './reply.ts';

/**
 * What a poll showed. `gone` is a 410 and `missing` the broker's own 404. `refused` is an answer of the broker's that
 * reports no operation at all. `unclear` is everything else, and changes nothing.
 */
export type PollKind = 'inProgress' | 'succeeded' | 'failed' | 'gone' | 'missing' | 'refused' | 'unclear';
export type PollReading<Body = string> = Answered<PollKind, Body>;

/**
 * `served` is a 200 that does not prove the resource: an instance on another plan, or a binding without payload.
 * `unanswered` is no answer of the broker's own, and `unclear` any other that it gives.
 */
export type FetchKind = 'found' | 'served' | 'absent' | 'unanswered' | 'unclear';
export type FetchReading<Body = string> = Answered<FetchKind, Body> & {
  /** The broker may have sent the resource, and that answer did not arrive whole. */
  mayBeLost?: boolean;
};

const STATES = new Map<string, PollKind>([
  ['inprogress', 'inProgress'],
  ['succeeded', 'succeeded'],
  ['failed', 'failed'],
]);

export function readPoll(reply: Reply): PollReading<string> {
  const kind = classifyPoll(reply);
  return { ...said(kind, reply), extra: reply.status === 200 ? keep(unknownFields(reply.json)) : undefined };
}

function classifyPoll(reply: Reply): PollKind {
  const { status, json } = reply;
  if (status === undefined || isPassing(reply)) return 'unclear';
  if (status === 200 && json) {
    if (json.state === undefined) return 'refused';
    return (
      STATES.get(
        textOf(json.state)
          ?.toLowerCase()
          .replace(/[\s_.-]/g, '') ?? '',
      ) ?? 'unclear'
    );
  }
  if (status === 410) return 'gone';
  if (status === 404) return 'missing';
  if (json?.error === 'ConcurrencyError') return 'unclear';
  return (status >= 400 && status < 500) || status === 501 ? 'refused' : 'unclear';
}

export function readFetch(reply: Reply, subject: { binding: boolean; planId?: string }): FetchReading<string> {
  const { status, json } = reply;
  if (status === 410 || reply.ownNotFound) return said('absent', reply);
  if (status !== 200 || !json || hasMalformedCredentials(json)) {
    // A broker may hand out credentials that it gives only once, and then fail with a 500.
    const mayBeLost = status === undefined ? reply.sent : status === 200 || status === 500 || isGatewayError(reply);
    const unanswered = status === undefined || isGatewayError(reply) || (isPassing(reply) && !reply.noSuchRoute);
    // A 200 whose body broke off still shows that the broker has the id.
    if (reply.partialStatus === 200) return { ...said('unclear', { ...reply, status: 200 }), mayBeLost };
    return { ...said(unanswered ? 'unanswered' : 'unclear', reply), mayBeLost };
  }
  const found = subject.binding ? hasPayload(json) : json.plan_id === subject.planId;
  const body = asCreateReply(json);
  return { kind: found ? 'found' : 'served', status, reply: keep(body) };
}
