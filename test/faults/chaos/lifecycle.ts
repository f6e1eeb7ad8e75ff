import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { ResourceId } from '../../../local/demo-broker/call.ts';
import { OTHER_PLAN_ID } from '../../../local/demo-broker/catalog.ts';
import type { Answer, PlatformClient, RequestOptions } from '../../../local/platform-client.ts';
import type { Judge } from './judge.ts';

const AGAIN_AFTER_MS = 700;
const STUCK_AFTER_MS = 300_000;

const chance = (share: number) => Math.random() < share;

/** One instance's life, as a platform drives it: it repeats what gets no answer, and cleans up after no failure. */
export async function lifecycle(platform: PlatformClient, judge: Judge, instanceId: string, timeUp: AbortSignal) {
  const instance: ResourceId = { instanceId };
  const binding: ResourceId = { instanceId, bindingId: 'binding' };
  const signal = AbortSignal.any([timeUp, AbortSignal.timeout(STUCK_AFTER_MS)]);
  const acceptsIncomplete = chance(0.75);
  const options = (): RequestOptions => ({
    acceptsIncomplete,
    signal,
    headers: { 'x-broker-api-originating-identity': `cloudfoundry ${btoa(JSON.stringify({ user_id: randomUUID() }))}` },
  });

  async function until(send: () => Promise<Answer>, settles: (answer: Answer) => boolean) {
    for (;;) {
      const answer = await send().catch(() => undefined);
      if (answer && settles(answer)) return answer;
      await setTimeout(AGAIN_AFTER_MS, undefined, { signal });
    }
  }

  /** Gives the answer if the operation succeeded. */
  async function change(send: () => Promise<Answer>, twice = chance(0.2)) {
    const request = () => until(send, ({ status }) => ![422, 429, 503, 504].includes(status));
    const [answer] = await Promise.all([request(), twice && request()]);
    if (answer.status !== 202) return answer.status < 300 || answer.status === 410 ? answer : undefined;
    const polled = await until(
      () => platform.poll(answer, { signal }),
      ({ status, json }) => status === 410 || json.state === 'succeeded' || json.state === 'failed',
    );
    return polled.json.state === 'failed' ? undefined : answer;
  }

  /** A repeat may succeed where the request that it repeats failed, so a failure is asked about once more. */
  async function create(send: () => Promise<Answer>) {
    const twice = chance(0.2);
    return (await change(send, twice)) ?? (twice ? change(send, false) : undefined);
  }

  async function remove(id: ResourceId, send: () => Promise<Answer>) {
    judge.askedToDelete(id);
    while (!(await change(send))) await setTimeout(AGAIN_AFTER_MS, undefined, { signal });
  }

  try {
    if (!(await create(() => platform.provision(instance, options())))) return;
    judge.toldCreated(instance, undefined);

    const bound = await create(() => platform.bind(binding, options()));
    if (bound) {
      const fetch = () =>
        until(
          () => platform.fetch(binding, { signal }),
          ({ status, json }) => status === 404 || 'credentials' in json,
        );
      judge.toldCreated(binding, (bound.status === 202 ? await fetch() : bound).json.credentials);
    }
    if (
      chance(0.3) &&
      (await change(() => platform.update(instance, { ...options(), body: { plan_id: OTHER_PLAN_ID } })))
    ) {
      judge.toldUpdated(instance, OTHER_PLAN_ID);
    }

    // Some stay in use to the end, and some bindings are left for the deprovision to take along.
    if (chance(0.2)) return;
    if (bound && chance(0.7)) await remove(binding, () => platform.unbind(binding, options()));
    judge.askedToDelete(binding);
    await remove(instance, () => platform.deprovision(instance, options()));
  } catch (error) {
    if (!signal.aborted) throw error;
    judge.report('stuck', instance);
  }
}
