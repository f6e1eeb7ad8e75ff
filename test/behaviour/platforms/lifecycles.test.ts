import { describe, type ExpectStatic, it } from 'vitest';
import {
  type Endpoint,
  PlatformClient,
  type SceneOptions,
  settingsOf,
  settled,
  startBroker,
  usePatientScenes,
} from '../../harness/index.ts';
import { ModelPlatform, type Outcome } from './model-platform.ts';
import { CLOUD_FOUNDRY, EDEN, KORIFI, PROFILES, type Profile, SERVICE_CATALOG, SERVICE_MANAGER } from './profiles.ts';

const scene = usePatientScenes();
const INSTANCE = { instanceId: 'db' };
const BINDING = { instanceId: 'db', bindingId: 'key' };
const SUCCEEDED = { state: 'succeeded' };
const ONE_OF_EACH = ['provision', 'update', 'bind', 'unbind', 'deprovision'];
/** For a step against a slow broker, in which a minute takes 0.6 s. */
const SLOW_SCALE = 1 / 100;

async function registered(profile: Profile, options: SceneOptions = {}) {
  const stage = await scene({ ...options, platform: { answerWithin: `${profile.answerWithinMs}ms` } });
  const model = new ModelPlatform(profile, stage.platform);
  const { state } = await model.register();
  if (state !== 'succeeded') throw new Error(`Registration ended as ${state}.`);
  return { ...stage, model };
}

type Stage = Awaited<ReturnType<typeof registered>>;

/** After each step the broker holds exactly what the platform believes. */
async function lifecycle(stage: Stage, expect: ExpectStatic): Promise<void> {
  const { model, broker } = stage;
  expect(await model.provision(INSTANCE)).toEqual(SUCCEEDED);
  expect(await model.update(INSTANCE, { size: 2 })).toEqual(SUCCEEDED);
  expect(broker.held()).toMatchObject([{ ready: true, parameters: { size: 2 } }]);

  const bound = await model.bind(BINDING);
  expect(bound).toEqual({ ...SUCCEEDED, credentials: expect.any(Object) });
  expect(broker.held(BINDING)).toMatchObject([{ ready: true, credentials: bound.credentials }]);
  expect(await model.unbind(BINDING)).toEqual(SUCCEEDED);
  expect(broker.holds(BINDING)).toBe(0);

  expect(await model.deprovision(INSTANCE)).toEqual(SUCCEEDED);
  await judge(stage, expect, 0);
}

async function judge(stage: Stage, expect: ExpectStatic, copies: number): Promise<void> {
  const { broker, model, guard, name } = stage;
  await settled(stage);
  expect(broker.held()).toHaveLength(copies);
  expect(broker.peak()).toBe(1);
  expect(model.timeouts).toBe(0);
  expect(guard.logs('error', { broker: name })).toEqual([]);
  const versions = broker.calls().map(({ headers }) => headers['x-broker-api-version']);
  expect([...new Set(versions)]).toEqual([model.profile.apiVersion]);
}

/** The broker holds the call until the platform has had an answer, so only the guard can give that answer. */
async function slowly(stage: Stage, endpoint: Endpoint, step: () => Promise<Outcome>): Promise<Outcome> {
  const { model, broker } = stage;
  const setScale = (scale: number) => {
    model.scale = scale;
    settingsOf(stage).platform.answerWithinMs = model.profile.answerWithinMs * scale;
  };
  setScale(SLOW_SCALE);
  const until = new Promise<void>((release) => {
    model.onAnswer = () => {
      setScale(1);
      release();
    };
  });
  broker.always(endpoint, { until });
  return step();
}

const applied = ({ broker }: Stage) =>
  broker.calls('changing').flatMap(({ endpoint, status }) => (status === 422 ? [] : [endpoint]));

describe.concurrent.for(PROFILES)('$name', (profile) => {
  it('completes a lifecycle with a synchronous broker', async ({ expect }) => {
    const stage = await registered(profile);

    await lifecycle(stage, expect);

    expect(applied(stage)).toEqual(ONE_OF_EACH);
  });

  it('completes a lifecycle with an asynchronous broker', async ({ expect }) => {
    const stage = await registered(profile, {
      demo: { mode: 'async', asyncWork: { durationMs: 30, operation: 'task 1&2+3%' } },
      policy: { bridgeAsync: profile.asyncBinds === 'never' },
    });

    await lifecycle(stage, expect);

    expect(applied(stage)).toEqual(ONE_OF_EACH);
  });

  it('completes a lifecycle with a broker that fails each call once', async ({ expect }) => {
    const stage = await registered(profile);
    stage.broker
      .next('provision', { apply: true, status: 500, body: { description: 'disk full' } })
      .next('update', { status: 429 })
      .next('bind', { apply: true, drop: true })
      .next('unbind', { status: 500 })
      .next('deprovision', {}, { apply: true, status: 503, text: 'Service Unavailable' });

    await lifecycle(stage, expect);
  });

  it('is answered in time by a slow broker, and leaves nothing at it', async ({ expect }) => {
    const stage = await registered(profile);
    const { model, broker } = stage;
    const { policy } = settingsOf(stage);
    const { retryForMs } = policy;

    expect(await slowly(stage, 'provision', () => model.provision(INSTANCE))).toEqual(SUCCEEDED);

    // With no DELETE of the platform's, a binding that came too late goes after `retryFor`.
    if (profile === EDEN) policy.retryForMs = 1000;
    const bound = await slowly(stage, 'bind', () => model.bind(BINDING));
    await settled(stage);
    policy.retryForMs = retryForMs;
    expect(bound.state).toBe(model.bindsAsynchronously ? 'succeeded' : 'error');
    expect(broker.held(BINDING).map((copy) => copy.credentials)).toEqual(bound.credentials ? [bound.credentials] : []);

    expect(await slowly(stage, 'deprovision', () => model.deprovision(INSTANCE))).toEqual(SUCCEEDED);
    await judge(stage, expect, 0);
    expect([broker.calls('provision').length, broker.calls('deprovision').length]).toEqual([1, 1]);
  });

  it('learns why a broker failed for good, and leaves nothing at it', async ({ expect }) => {
    const stage = await registered(profile, { policy: { onDoubt: 'clean-and-fail' } });
    const { model, broker } = stage;
    const doomed = { instanceId: 'doomed' };
    broker.next('provision', { async: { durationMs: 20, state: 'failed', description: 'No quota.' } });
    broker.always('bind', { apply: true, status: 500, body: { description: 'No users left.' } });

    const first = await model.provision(doomed);
    if (profile.retriesProvisions) expect(first).toEqual(SUCCEEDED);
    else expect(first).toEqual({ state: 'failed', description: 'No quota.' });
    await settled(stage);
    expect(broker.held(doomed).map(({ ready }) => ready)).toEqual(profile.retriesProvisions ? [true] : []);
    expect(await model.deprovision(doomed)).toEqual(SUCCEEDED);

    expect(await model.provision(INSTANCE)).toEqual(SUCCEEDED);
    expect(await model.bind(BINDING)).toEqual({
      state: model.bindsAsynchronously ? 'failed' : 'error',
      description: expect.stringContaining('No users left.'),
    });
    await judge(stage, expect, 1);
    expect(broker.holds(INSTANCE)).toBe(1);
  });
});

// Without these, a model that accepts anything would pass the tests above.
describe.concurrent('with no guard', () => {
  async function direct(profile: Profile, onFinished: Parameters<typeof startBroker>[1]) {
    const broker = await startBroker({ mode: 'either', asyncWork: { durationMs: 'manual' } }, onFinished);
    return { broker, model: new ModelPlatform(profile, new PlatformClient(broker.url, broker.login)) };
  }

  it('Cloud Foundry refuses a null operation', async ({ expect, onTestFinished }) => {
    const { broker, model } = await direct(CLOUD_FOUNDRY, onTestFinished);
    broker.next('provision', { body: { operation: null } });

    expect((await model.provision(INSTANCE)).state).toBe('malformed');
  });

  it.for([KORIFI, SERVICE_CATALOG])('$name makes two instances', async (profile, { expect, onTestFinished }) => {
    const { broker, model } = await direct(profile, onTestFinished);
    broker.always('pollInstance', () => ({
      body: { state: broker.holds(INSTANCE) > 1 ? 'succeeded' : 'in progress' },
    }));

    await model.provision(INSTANCE);

    expect(broker.holds(INSTANCE)).toBe(2);
  });

  it.for([SERVICE_MANAGER, EDEN])('$name fails a finished delete', async (profile, { expect, onTestFinished }) => {
    const { broker, model } = await direct(profile, onTestFinished);
    broker.seed(INSTANCE);
    broker.asyncWork = { durationMs: 1 };

    expect(await model.deprovision(INSTANCE)).toEqual({ state: 'failed', description: 'A poll was answered 410.' });
    expect(broker.holds(INSTANCE)).toBe(0);
  });
});
