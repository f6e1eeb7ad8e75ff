import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { hidesJob } from '../../functions/lifecycle/goals/stand-in.ts';
import type { Runtime } from '../../local/runtime.ts';
import { storedRecord } from './records.ts';

const REQUESTS = 'http.server.request.start';

/**
 * Holds the guard's poll of a job until the requests that are owed its 202 have had it. Otherwise a short job could end
 * first, and they would get its outcome. Gives the function that ends this.
 */
export function answerBeforePolling({ url, services }: Runtime): () => void {
  const port = Number(new URL(url).port);
  const open = new Set<{ path: string; answered: Promise<void> }>();

  const note = (message: unknown): void => {
    const { request, response } = message as { request: IncomingMessage; response: ServerResponse };
    const [path = '', query = ''] = request.socket.localPort === port ? String(request.url).split('?') : [];
    if (request.method === 'GET' || !query.includes('accepts_incomplete=true')) return;
    const entry = { path, answered: new Promise<void>((resolve) => response.once('close', resolve)) };
    open.add(entry);
    void entry.answered.then(() => open.delete(entry));
  };

  const owedAnswers = async (broker: string, segments: string[]): Promise<void> => {
    const path = `/v2/${segments.map(encodeURIComponent).join('/')}`;
    const waiting = [...open].filter((each) => each.path === `/${broker}${path}` || each.path === path);
    if (waiting.length === 0) return;
    const [, instanceId = '', , bindingId] = segments;
    const record = await storedRecord(services, { broker, instanceId, bindingId }).catch(() => undefined);
    const operation = record?.operation;
    // Any other request stays open for the outcome, which takes this poll.
    if (operation?.is !== 'running' || !operation.pollable || hidesJob(record, operation)) return;
    if (operation.acceptedAt !== undefined) await Promise.all(waiting.map(({ answered }) => answered));
  };

  const { brokerClient } = services;
  const call = brokerClient.call.bind(brokerClient);
  brokerClient.call = async (broker, request) => {
    if (request.path.at(-1) === 'last_operation') await owedAnswers(broker.name, request.path.slice(0, -1));
    return call(broker, request);
  };
  subscribe(REQUESTS, note);
  return () => void unsubscribe(REQUESTS, note);
}
