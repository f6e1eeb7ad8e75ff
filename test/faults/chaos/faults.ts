import type { Call } from '../../../local/demo-broker/call.ts';
import type { Fault } from '../../../local/demo-broker/faults.ts';

/** Every fault below ends well within `settleFor`, as the promises assume of a broker. */
export const POLICY = {
  callTimeout: '3s',
  settleFor: '2s',
  backoff: { min: '100ms', max: '1s' },
  poll: { min: '300ms', max: '1s' },
  retryFor: '10m',
  pollFor: '10m',
  cleanFor: '10m',
  replayWindow: '1s',
};

/** The default, at which work queues. */
export const CAPACITY = { ownCalls: 4 };

export const RESUME_LIMIT_MS = 3000 + 2000 + 10_000;

const upTo = (ms: number) => Math.ceil(Math.random() * ms);

/** Each with its chance in a hundred. */
const ON_CHANGE: [number, () => Fault][] = [
  [3, () => ({ status: 500, body: { description: 'nothing was done' } })],
  [3, () => ({ apply: true, status: 500, body: { description: 'it was done' } })],
  [2, () => ({ status: 429 })],
  [2, () => ({ drop: true })],
  [2, () => ({ drop: true, apply: true })],
  [2, () => ({ status: 504, applyAfterMs: upTo(300) })],
  [1, () => ({ apply: true, status: 201, text: '<html>' })],
  [10, () => ({ delayMs: upTo(400) })],
  [10, () => ({ answerAfterMs: upTo(400) })],
];

const ON_READ: [number, () => Fault][] = [
  [5, () => ({ status: 500 })],
  [3, () => ({ drop: true })],
  [2, () => ({ status: 200, text: '<html>' })],
];

export function randomFault(call: Call): Fault {
  let roll = Math.random() * 100;
  const [, fault] = (call.method === 'GET' ? ON_READ : ON_CHANGE).find(([chance]) => {
    roll -= chance;
    return roll < 0;
  }) ?? [0, () => ({})];
  if (call.query.accepts_incomplete !== 'true' || Math.random() > 0.3) return fault();
  return { ...fault(), async: { durationMs: upTo(800), state: Math.random() < 0.1 ? 'failed' : 'succeeded' } };
}
