import type { ResourceId } from '../../../local/demo-broker/call.ts';
import type { Connection, Heard } from './connection.ts';
import { type Change, isDelete, type Setback } from './profiles.ts';

/** What the platform shows its user. While it is `retrying` or `polling`, the user has stopped waiting, and it has not. */
export interface Outcome {
  state: 'succeeded' | 'failed' | 'retrying' | 'polling' | 'malformed';
  description?: unknown;
  credentials?: unknown;
}

export interface Order {
  change: Change;
  id: ResourceId;
  /** Laid over the usual body. */
  fields?: object;
  /** When the user stops waiting. */
  until: number;
}

export interface Attempt {
  outcome: Outcome;
  /** Absent if the platform has nothing to react to. */
  setback?: Setback;
  /** It got a 202. */
  accepted?: boolean;
}

/** Sends one request, and follows a 202 to its end. */
export async function attempt(connection: Connection, order: Order): Promise<Attempt> {
  const answer = await connection.send(order.change, order.id, order.fields);
  if (answer.status !== 202 || answer.fault) return read(connection, order.change, answer);
  return { ...(await follow(connection, order, answer)), accepted: true };
}

async function follow(connection: Connection, order: Order, accepted: Heard): Promise<Attempt> {
  const { profile, timing } = connection;
  const { change, id, fields, until } = order;
  const since = timing.now();
  const limit = since + connection.pollingLimitMs;
  let { operation } = accepted.json;
  let description: unknown;
  if (change === 'bind' && !profile.repeatsBeforePolls && !connection.bindingsRetrievable)
    return { outcome: { state: 'failed', description: 'The binding cannot be fetched.' } };

  for (;;) {
    const polled = await connection.poll(id, operation);
    const end = readPoll(connection, change, polled);
    const needsCredentials = change === 'bind' && end?.outcome.state === 'succeeded';
    if (end && !needsCredentials) return end;
    if (end && !profile.repeatsBeforePolls) return read(connection, change, await connection.fetch(id));

    if (polled.status === 200) description = polled.json.description ?? description;
    if (timing.now() >= limit) return failure('polled too long', 'The operation took too long.');
    if (timing.now() >= until) return { outcome: { state: 'polling', description } };
    await timing.sleep(Math.min(profile.pauseMs(timing.now() - since), Math.min(limit, until) - timing.now()));

    if (profile.repeatsBeforePolls) {
      const answer = await connection.send(change, id, fields);
      if (answer.status !== 202 || answer.fault) return read(connection, change, answer);
      operation = answer.json.operation;
    }
  }
}

function read({ profile }: Connection, change: Change, { status, json, fault }: Heard): Attempt {
  if (status === 410 && isDelete(change) && !profile.goneIsError) return { outcome: { state: 'succeeded' } };
  if (typeof status === 'string' || status >= 300)
    return failure(status, (!profile.hidesErrors && json.description) || `The request ended with ${status}.`);
  if (fault) return { outcome: { state: 'malformed', description: fault } };
  return { outcome: { state: 'succeeded', credentials: json.credentials } };
}

/** Gives nothing while the operation goes on. */
function readPoll({ profile }: Connection, change: Change, { status, json, fault }: Heard): Attempt | undefined {
  if (status === 410 && isDelete(change) && !profile.goneIsError) return { outcome: { state: 'succeeded' } };
  if (status !== 200)
    return profile.isFatalPoll(status) ? failure('poll refused', `A poll ended with ${status}.`) : undefined;
  if (fault) return { outcome: { state: 'malformed', description: fault } };
  if (json.state === 'in progress') return undefined;
  return json.state === 'failed' ? failure('polled failed', json.description) : { outcome: { state: 'succeeded' } };
}

function failure(setback: Setback, description: unknown): Attempt {
  return { outcome: { state: 'failed', description }, setback };
}
