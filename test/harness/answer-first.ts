import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { answerWaiter } from '../../functions/lifecycle/index.ts';
import { contextOf } from '../../functions/shared/services.ts';
import type { Item, Key } from '../../functions/store/item-table.ts';
import { resourceKey } from '../../functions/store/keys.ts';
import type { Runtime } from '../../local/runtime.ts';
import { METHODS } from './presets.ts';
import { recordIn } from './records.ts';

const REQUESTS = 'http.server.request.start';

interface OpenRequest {
  method: string | undefined;
  path: string;
  answered: Promise<void>;
}

/**
 * Holds each call to a broker until the requests that have earned a 202 have had it. An open request reads its record
 * only now and then, so a quick job or retry could end first, and it would get the outcome. Gives the function that ends this.
 */
export function answerBeforeCalling({ url, services }: Runtime): () => void {
  const port = Number(new URL(url).port);
  const open = new Set<OpenRequest>();
  /** As last written, which saves a read of the table for each call. */
  const items = new Map<string, Item>();
  const keyOf = ({ pk, sk }: Key): string => JSON.stringify([pk, sk]);

  const note = (message: unknown): void => {
    const { request, response } = message as { request: IncomingMessage; response: ServerResponse };
    const [path = '', query = ''] = request.socket.localPort === port ? String(request.url).split('?') : [];
    if (!query.includes('accepts_incomplete=true')) return;
    const answered = new Promise<void>((resolve) => response.once('close', resolve));
    const entry = { method: request.method, path, answered };
    open.add(entry);
    void answered.then(() => open.delete(entry));
  };

  const owedAnswers = (broker: string, segments: string[]): Promise<void>[] => {
    const path = `/v2/${segments.map(encodeURIComponent).join('/')}`;
    const waiting = [...open].filter((each) => [`/${broker}${path}`, path].includes(each.path));
    if (waiting.length === 0) return [];
    const [, instanceId = '', , bindingId] = segments;
    const item = items.get(keyOf(resourceKey({ broker: services.names.stored(broker), instanceId, bindingId })));
    const record = item && recordIn(item);
    if (record?.operation?.is !== 'running') return [];
    const { id: operationId, kind } = record.operation;
    const context = contextOf(services, { ...record, broker });
    const patient = { operationId, first: true, acceptsIncomplete: true, since: context.now, answerWithinMs: Infinity };
    const { answer } = answerWaiter(record, patient, context);
    // Any other request stays open for the outcome, which takes this call.
    if (typeof answer !== 'object' || answer.kind !== 'accepted') return [];
    return waiting.filter(({ method }) => method === METHODS[kind]).map(({ answered }) => answered);
  };

  const { brokerClient, table } = services;
  const put = table.put.bind(table);
  table.put = async (item, condition, signal) => {
    const stored = await put(item, condition, signal);
    if (stored && condition) items.set(keyOf(item), item);
    return stored;
  };
  const call = brokerClient.call.bind(brokerClient);
  brokerClient.call = async (broker, request) => {
    const { path } = request;
    await Promise.all(owedAnswers(broker.name, path.at(-1) === 'last_operation' ? path.slice(0, -1) : path));
    return call(broker, request);
  };
  subscribe(REQUESTS, note);
  return () => void unsubscribe(REQUESTS, note);
}
