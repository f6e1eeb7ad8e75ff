import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { DeleteItemCommand, DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SendTaskSuccessCommand, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectOnCall } from '../../cli/operator/stack-on-call.ts';
import { stateOf } from '../../functions/lifecycle/index.ts';
import { createDynamoTable } from '../../functions/store/dynamo-table.ts';
import { FACTS_KEY } from '../../functions/store/keys.ts';
import { sealedIn } from '../../functions/store/sealed-in.ts';
import { OsbGuard } from '../../infra/index.ts';
import { REGION } from '../../local/aws-account.ts';
import { DemoBroker } from '../../local/demo-broker/demo-broker.ts';
import { glanceAt } from '../../operator/actions.ts';
import { digestOf } from '../../operator/on-call/words.ts';
import { identityOf, STACK, startAws } from '../commands/support/aws.ts';
import { runHere } from '../commands/support/in-process.ts';
import { cfInstance, cfPlan, saved } from '../commands/support/inventories.ts';
import { cfCurl, standIn } from '../commands/support/platform-commands.ts';
import {
  alterRecord,
  demoCatalog,
  eventually,
  FAR_DEADLINES,
  HALF_MADE,
  MANUAL,
  OTHER_PLAN_ID,
  PLAN_ID,
  PlatformClient,
  REFUSES,
  storedItem,
  storedRecord,
} from '../harness/index.ts';
import { type Deployment, deploy } from './support/deployment.ts';
import { isAllowed } from './support/iam.ts';
import type { LambdaProcess } from './support/lambda-process.ts';
import { configFile, newStack, synth } from './support/synth.ts';
import { type ResolvedTemplate, secretArn } from './support/template.ts';

// Commands run under the template's own policies, and the functions from its bundles under their own roles.

let broker: DemoBroker;
let template: ResolvedTemplate;
let deployment: Deployment;
let aws: Awaited<ReturnType<typeof startAws>>;
let onCall: LambdaProcess;
let table: ReturnType<typeof createDynamoTable>;
let cf: PlatformClient;
/** Nothing shows that its ids are fresh. */
let unmarked: PlatformClient;

beforeAll(async () => {
  broker = await DemoBroker.start({
    catalog: demoCatalog({ dashboard_client: { id: 'a', secret: 'dashboard-s3cret' } }),
  });
  const basic = { username: { secret: 'db', key: 'username' }, password: { secret: 'db', key: 'password' } };
  const config = configFile({
    platforms: { cf: { kind: 'cloud-foundry', credentials: [{ username: 'cf' }] } },
    brokerDefaults: { allowHttp: true, auth: { basic } },
    brokers: {
      db: { url: broker.url, protect: [{ plan: OTHER_PLAN_ID }] },
      // The same server under another name, which the guard takes for another broker.
      watched: { url: broker.url.replace('127.0.0.1', 'localhost'), mode: 'observe' },
    },
    policy: { ...FAR_DEADLINES, onDoubt: 'hold', backoff: { min: '1h', max: '1h' }, poll: { min: '1h', max: '1h' } },
  });
  const stack = newStack(STACK);
  new OsbGuard(stack, 'Guard', { config });
  const synthesized = synth(stack);
  template = synthesized.template;
  deployment = await deploy(synthesized, { db: JSON.stringify(broker.login) });
  onCall = deployment.start('onCall');
  const reconciler = deployment.start('reconciler');
  table = createDynamoTable(deployment.dynamodb, template.outputs.OsbGuardTable);
  const login = { username: 'cf', password: deployment.secrets.get(secretArn(template.outputs.OsbGuardPasswordCf)) };
  cf = new PlatformClient(`${deployment.url}/db`, login);
  unmarked = new PlatformClient(`${deployment.url}/db`, login, {});

  aws = await startAws(template, async (service, action, body, request) => {
    if (action === 'InvokeFunctionUrl') {
      const { statusCode, body: answer } = await onCall.invoke(JSON.parse(body));
      return [statusCode, answer];
    }
    if (action === 'InvokeFunction') return [200, JSON.stringify(await reconciler.invoke(JSON.parse(body)))];
    if (action === 'GetMetricData') return [200, '{"MetricDataResults":[]}'];
    return service === 'logs' ? undefined : deployment.backends[service]?.(action, body, request);
  });
}, 180_000);

afterAll(async () => {
  await aws?.close();
  await deployment?.close();
  await broker?.close();
});

const as = (role: string, ...args: string[]) => runHere([...args, '--stack', STACK], aws.envOf(role));
const read = async (role: string, ...args: string[]) => JSON.parse((await as(role, ...args, '--json')).stdout);
const act = (...args: string[]) => as('OnCall', ...args, '--reason', 'paged', '--yes');
const idOf = (instanceId: string, bindingId?: string) => ({ broker: 'db', instanceId, bindingId });
const record = (...ids: [string, string?]) => storedRecord({ table }, idOf(...ids));
const waitsAt = (step: string, ...ids: [string, string?]) =>
  eventually(async () => {
    const { work, call } = await record(...ids);
    expect([work?.step.is, call]).toEqual([step, undefined]);
  });
const deletes = (id: string) => broker.calls('changing', id).filter(({ method }) => method === 'DELETE');
const sdk = () => ({
  endpoint: aws.endpoint,
  region: REGION,
  credentials: { accessKeyId: 'OnCall', secretAccessKey: 'dummy' },
});
const NEEDS_ACTING = { code: 4, stderr: expect.stringContaining('needs OsbGuardActingPolicy') };

/** A request of one's own making, signed like the command's. */
async function ask(request) {
  for (const [name, value] of Object.entries(aws.envOf('OnCall'))) vi.stubEnv(name, value);
  try {
    return await (await connectOnCall(`${aws.endpoint}/`)).ask(request);
  } finally {
    vi.unstubAllEnvs();
  }
}

async function held(id: string) {
  broker.next('provision', HALF_MADE);
  await cf.provision(id);
  await waitsAt('hold', id);
}

/** Both the command and a request that skips its checks are refused, and the record stays as it is. */
async function expectRefused(action: string, why: RegExp, ...ids: [string, string?]) {
  const before = await record(...ids);
  expect(await act(action, ids.at(-1))).toMatchObject({ ...NEEDS_ACTING, stderr: expect.stringMatching(why) });
  const [{ after }] = await ask({ is: 'act', action, picked: 'id', seen: [glanceAt(before)] });
  expect([after, await record(...ids)]).toEqual([{ refused: expect.stringMatching(why) }, before]);
}

describe('whoever is on call', () => {
  it("reads all that an acting operator does, with the broker's words", async () => {
    await held('seen');
    broker.next('provision', REFUSES).next('provision', { async: { durationMs: 'manual', operation: 'job-7' } });
    await cf.provision('refused');
    await cf.provision('slow');
    await waitsAt('poll', 'slow');
    await deployment.functions.sweeper.invoke({ census: false });
    // Now only the history has that refusal.
    await table.delete(await storedItem({ table }, idOf('refused')).then(({ pk, sk }) => ({ pk, sk })));

    // A countdown moves on between two reads.
    const timeless = (seen: object) => JSON.parse(JSON.stringify(seen).replaceAll(/ in \d+ s\b/g, ' later'));
    for (const args of [['show', 'seen'], ['show', 'slow'], ['list'], ['history']])
      expect(timeless(await read('OnCall', ...args))).toEqual(timeless(await read('Acting', ...args)));
    expect(await read('OnCall', 'show', 'seen')).toMatchObject({
      brokerTextHidden: false,
      operation: { firstCause: 'Broker answered 500 (disk full).' },
    });
    expect(await read('OnCall', 'history')).toMatchObject([{ cause: 'Broker answered 400 (not like that).' }]);
    const evidence = async (role: string) => (await read(role, 'report', '--evidence')).map((each) => each.evidence);
    expect(await evidence('OnCall')).toEqual(await evidence('Acting'));
    expect(await read('OnCall', 'status')).toMatchObject([{ counts: { held: 1 } }, {}]);
    expect(await read('Reading', 'show', 'seen')).toMatchObject({ brokerTextHidden: true });
  });

  it('pauses, resumes, retries, cancels, protects, abandons and ends a review, each in their own name', async () => {
    for (const id of ['kept', 'guarded', 'reviewed']) await cf.provision(id);
    await alterRecord({ table }, idOf('reviewed'), { review: { reason: 'createUnheard', at: 1 } });
    await held('given-up');
    broker.next('provision', { status: 429 });
    await cf.provision('retried');
    await waitsAt('send', 'retried');

    const ended = [await act('retry', 'retried')];
    await eventually(async () => stateOf(await record('retried')) === 'ready');
    ended.push(await act('pause', '--deletes', '--broker', 'db'));
    await cf.deprovision('kept');
    await waitsAt('awaitResume', 'kept');
    for (const args of [
      ['cancel', 'kept'],
      ['protect', 'guarded', 'retried'],
      ['abandon', 'given-up'],
      ['resolve', 'reviewed'],
      ['pause', '--broker', 'db'],
      ['resume', '--broker', 'db'],
    ])
      ended.push(await act(...args));

    expect(ended.filter(({ code }) => code !== 0)).toEqual([]);
    expect(
      deployment.audit
        .filter(({ phase }) => phase === 'done')
        .map(({ action }) => action)
        .join(' '),
    ).toBe('retry pauseDeletes cancel protect protect abandon resolve pause resume');
    expect(new Set(deployment.audit.map(({ by, why }) => `${by} ${why}`))).toEqual(
      new Set([`${identityOf('OnCall')} paged`]),
    );
    expect((await record('guarded')).protection.by).toBe(identityOf('OnCall'));
    expect([(await cf.deprovision('guarded')).status, (await record('reviewed')).review]).toEqual([422, undefined]);
    expect([stateOf(await record('given-up')), deletes('given-up'), deletes('kept')]).toEqual(['leaked', [], []]);
  });

  it('can neither delete, unprotect nor end a pause of deletes', async () => {
    await cf.provision('waiting');
    await cf.deprovision('waiting');
    await waitsAt('awaitResume', 'waiting');
    const glance = async (id: string) => [glanceAt(await record(id))];

    for (const args of [
      ['delete', 'seen'],
      ['unprotect', 'guarded'],
      ['resume', '--deletes', '--all'],
    ])
      expect(await act(...args)).toMatchObject(NEEDS_ACTING);
    await expectRefused('retry', /that deletes it/, 'seen');
    await expectRefused('resolve', /may delete bindings/, 'given-up');
    for (const request of [
      { is: 'act', action: 'delete', picked: 'id', seen: await glance('seen') },
      { is: 'act', action: 'unprotect', picked: 'id', seen: await glance('guarded') },
      { is: 'act', action: 'retry', picked: 'id', seen: [await record('seen')] },
      { is: 'resumeDeletes', broker: 'db' },
    ])
      await expect(ask(request)).rejects.toThrow('no such request');
    for (const args of [
      ['retry', 'waiting'],
      ['abandon', 'waiting'],
    ])
      expect((await act(...args)).code).toBe(4);
    expect((await act('resume', '--broker', 'db')).code).toBe(0);
    for (const args of [
      ['import', saved('old'), '--broker', 'db', '--platform', 'cf'],
      ['keys', 'reseal'],
    ])
      expect((await as('OnCall', ...args)).code).toBe(1);

    expect([(await record('waiting')).work.step.is, (await record('guarded')).protection.is]).toEqual([
      'awaitResume',
      'protected',
    ]);
    expect(broker.calls('changing').filter(({ method }) => method === 'DELETE')).toEqual([]);
  });

  it('abandons nothing that a platform could then delete', async () => {
    broker.times(3, 'provision', MANUAL);
    for (const id of ['maybe-older', 'repeated']) await unmarked.provision(id);
    await cf.provision('under-a-rule', { body: { plan_id: OTHER_PLAN_ID } });
    for (const id of ['maybe-older', 'repeated', 'under-a-rule']) await waitsAt('poll', id);
    expect((await act('abandon', 'maybe-older')).code).toBe(0);
    expect([(await unmarked.deprovision('maybe-older')).status, deletes('maybe-older')]).toEqual([200, []]);
    await alterRecord({ table }, idOf('repeated'), { status: { is: 'ready' } });
    await expectRefused('abandon', /repeat of its create/, 'repeated');
    await expectRefused('abandon', /no longer be protected/, 'under-a-rule');

    const { bindingId } = await cf.bind('reviewed');
    broker.next('unbind', MANUAL);
    await cf.unbind({ instanceId: 'reviewed', bindingId });
    await waitsAt('poll', 'reviewed', bindingId);
    const unbind = { ...(await record('reviewed', bindingId)).operation, deprovisionId: 'under-unbind-first' };
    await alterRecord({ table }, idOf('reviewed', bindingId), { operation: unbind });
    await expectRefused('abandon', /would then go on/, 'reviewed', bindingId);
  });

  it("has nothing opened but a broker's words", async () => {
    const secrets = { body: { parameters: { password: 'parameter-s3cret' } } };
    const { bindingId } = await cf.bind('guarded', secrets);
    broker.next('bind', HALF_MADE);
    const failing = await cf.bind('guarded', secrets);
    await waitsAt('hold', 'guarded', failing.bindingId);
    const of = await Promise.all(
      [bindingId, failing.bindingId].map(async (id) => ({
        ...idOf('guarded', id),
        digests: sealedIn(await storedItem({ table }, idOf('guarded', id))).map(digestOf),
      })),
    );
    const { creation } = await record('guarded', bindingId);
    const { operation, forwarded } = await record('guarded', failing.bindingId);
    expect(of.flatMap(({ digests }) => digests)).toEqual(
      expect.arrayContaining([creation.reply, operation.request, forwarded].map(digestOf)),
    );

    expect(new Set(Object.values(await ask({ is: 'words', of })))).toEqual(new Set(['disk full']));
    await expect(ask({ is: 'words', of: [{ ...of[0], digests: [], text: creation.reply }] })).rejects.toThrow(
      'no such request',
    );
  });

  it('has no way around the function', async () => {
    const { OsbGuardTable: TableName, OsbGuardKeyRing, OsbGuardPasswordCf, OsbGuardDeleteMachine } = template.outputs;
    const Key = { pk: { S: 'db' }, sk: { S: 'deletes' } };
    const arnOf = (name) => template.reference(template.lambda(name).id, 'Arn');
    const attempts = [
      new DynamoDBClient(sdk()).send(new PutItemCommand({ TableName, Item: Key })),
      new DynamoDBClient(sdk()).send(new DeleteItemCommand({ TableName, Key })),
      new SFNClient(sdk()).send(new StartExecutionCommand({ stateMachineArn: OsbGuardDeleteMachine })),
      new SFNClient(sdk()).send(new SendTaskSuccessCommand({ taskToken: 'from-the-table', output: '{}' })),
      ...[OsbGuardKeyRing, secretArn(OsbGuardPasswordCf), secretArn('db')].map((SecretId) =>
        new SecretsManagerClient(sdk()).send(new GetSecretValueCommand({ SecretId })),
      ),
      ...['api', 'worker', 'sweeper', 'onCall'].map((name) =>
        new LambdaClient(sdk()).send(new InvokeCommand({ FunctionName: arnOf(name), Payload: '{}' })),
      ),
    ];
    expect((await Promise.allSettled(attempts)).map(({ reason }) => reason?.name)).toEqual(
      attempts.map(() => 'AccessDeniedException'),
    );

    const { Statement } = template.only('IAM::ManagedPolicy', /OnCall/).Properties.PolicyDocument;
    const withAnother = [...Statement, { Effect: 'Allow', Action: 'lambda:InvokeFunction', Resource: '*' }];
    const invoked = [arnOf('onCall'), `${arnOf('onCall')}:$LATEST`, arnOf('api')];
    expect(invoked.map((resource) => isAllowed(withAnother, { action: 'lambda:InvokeFunction', resource }))).toEqual([
      false,
      false,
      true,
    ]);
  });

  it('acts under no other name, and not without the audit log', async () => {
    const protect = { is: 'act', action: 'protect', picked: 'id', seen: [glanceAt(await record('reviewed'))] };
    await expect(ask({ ...protect, by: 'someone else' })).rejects.toThrow('no such request');
    expect(await onCall.invoke({ body: JSON.stringify(protect) })).toMatchObject({ statusCode: 403 });
    deployment.unavailable.add('onCall logs:PutLogEvents');
    onTestFinished(() => void deployment.unavailable.clear());

    expect(await act('protect', 'reviewed')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Nothing was changed'),
    });
    expect((await record('reviewed')).protection).toBeUndefined();
  });

  it.for([
    ['pause', []],
    ['pauseDeletes', ['--deletes']],
  ])("can still %s without the audit log, and is named in the function's own", async ([action, flags]) => {
    deployment.unavailable.add('onCall logs:PutLogEvents');
    const ended = await act('pause', ...flags, '--broker', 'watched').finally(() => deployment.unavailable.clear());
    onTestFinished(() => as('Acting', 'resume', ...flags, '--broker', 'watched', '--reason', 'over').then(() => {}));

    expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining('The change was made') });
    const entry = { event: 'operatorAction', broker: 'watched', userId: identityOf('OnCall'), detail: action };
    await eventually(() => {
      const logged = onCall.lines.filter((line) => line.includes('"operatorAction"')).map((line) => JSON.parse(line));
      expect(logged).toContainEqual(expect.objectContaining(entry));
    });
  });

  it('loses nothing by having the acting policy too', async () => {
    expect((await as('OnCall+Acting', 'unprotect', 'retried', '--reason', 'retired', '--yes')).code).toBe(0);
  });
});

describe('reconcile --stack', () => {
  it('adopts while observing, for a broker that only the guard can reach', async () => {
    for (const id of ['older', 'oldest']) broker.seed(id);
    const lists = {
      service_plans: [cfPlan('cf-plan', PLAN_ID, 'offering')],
      service_instances: ['older', 'oldest', 'lost'].map((id) => cfInstance(id)),
    };
    const { env } = await standIn('cf', cfCurl(lists));
    const hosts = new Set<string>();
    const note = ({ request }) => hosts.add(request.getHeader('host'));
    subscribe('http.client.request.start', note);
    onTestFinished(() => void unsubscribe('http.client.request.start', note));
    const reconcile = async (role: string, ...args: string[]) => {
      const flags = ['--broker', 'watched', '--platform', 'cf', '--stack', STACK, '--json'];
      const { code, stdout, stderr } = await runHere(['reconcile', ...args, ...flags], { ...aws.envOf(role), ...env });
      expect(stdout, stderr).not.toBe('');
      return [
        code,
        JSON.parse(stdout)
          .differences.map(({ kind, instanceId }) => `${kind} ${instanceId}`)
          .sort(),
      ];
    };

    expect(await reconcile('Acting', '--adopt')).toEqual([0, ['unknown lost', 'unknown older', 'unknown oldest']]);
    for (const role of ['Reading', 'OnCall']) expect(await reconcile(role)).toEqual([5, ['vanished lost']]);
    expect([...hosts].map((host) => new URL(`http://${host}`).port)).toContain(new URL(aws.endpoint).port);
    expect([...hosts].map((host) => new URL(`http://${host}`).port)).not.toContain(new URL(broker.url).port);
  });

  it('gives a reader only statuses and ids, and fetches nothing that is being made', async () => {
    const FunctionName = template.outputs.OsbGuardReconcilerFunction;
    const invoke = async (question) => {
      const { Payload } = await new LambdaClient(sdk()).send(
        new InvokeCommand({ FunctionName, Payload: JSON.stringify(question) }),
      );
      return JSON.parse(Payload.transformToString());
    };
    const { bindingId } = await cf.bind('kept');

    expect(await invoke({ is: 'catalog', broker: 'db' })).toEqual({
      offerings: [
        { id: 'demo-service', instancesRetrievable: true, bindingsRetrievable: true, planIds: ['small', 'large'] },
      ],
    });
    expect(await invoke({ is: 'fetch', ...idOf('kept', bindingId) })).toEqual({ kind: 'found' });
    broker.next('bind', MANUAL);
    await new PlatformClient(`${deployment.url}/watched`, cf.login).bind({
      instanceId: 'older',
      bindingId: 'observed',
    });
    const since = broker.calls().length;
    for (const id of [idOf('slow'), idOf('../catalog'), { ...idOf('older', 'observed'), broker: 'watched' }])
      expect(await invoke({ is: 'fetch', ...id })).toMatchObject({ kind: 'unclear' });
    expect(broker.calls().slice(since)).toEqual([]);
  });
});

// Last, since it leaves every broker paused.
describe('after a restore', () => {
  it('only an acting operator resumes, even if no function has noticed it yet', async () => {
    const [item] = await table.get([FACTS_KEY]);
    const facts = JSON.stringify({ ...JSON.parse(String(item.facts)), identity: 'the-table-before' });
    await table.put({ ...item, facts });
    onCall = deployment.start('onCall');

    expect(await act('resume', '--broker', 'db')).toMatchObject(NEEDS_ACTING);
    expect((await act('pause', '--broker', 'db')).stdout).toContain('paused already');
    expect(await act('resume', '--all')).toMatchObject(NEEDS_ACTING);
    expect(await as('Acting', 'resume', '--broker', 'watched')).toMatchObject({
      code: 0,
      stdout: 'Resumed broker watched.\n',
    });
    expect(deployment.calls.filter(({ allowed }) => !allowed)).toEqual([]);
  });
});
