import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { catalogFaults } from '../../cli/check/catalog-faults.ts';
import { parseObject } from '../../functions/support/json.ts';
import { demoCatalog, run, startBroker, tempFolder, writeConfig } from '../harness/index.ts';
import { issue } from '../unit/broker/certificates.ts';

const DRAFT_04 = { $schema: 'http://json-schema.org/draft-04/schema#', type: 'object' };
const DRAFT_06 = { $schema: 'http://json-schema.org/draft-06/schema#' };
const CLIENT = { id: 'a', secret: 'b', redirect_uri: 'https://example.com' };
const PLAN = 'services[0].plans[0]';
const SCHEMA = `${PLAN}.schemas.service_binding.create.parameters`;

const [service] = demoCatalog().services;
const [plan] = service.plans;
const withService = (more) => [{ ...service, ...more }];
const withPlan = (more) => withService({ plans: [{ ...plan, ...more }] });
const withSchema = (parameters) => withPlan({ schemas: { service_binding: { create: { parameters } } } });
const faultsOf = (services) => catalogFaults(parseObject(JSON.stringify({ services }), 512).services);

describe('a catalog', () => {
  it.each([
    ['services', /is empty/, []],
    ['services[0].plans', /at least one/, withService({ plans: [] })],
    ['services[0].id', /missing/, withService({ id: undefined })],
    ['services[0].name', /missing/, withService({ name: ' ' })],
    ['services[0].bindable', /missing/, withService({ bindable: null })],
    ['services[0].bindable', /true or false/, withService({ bindable: 'true' })],
    ['services[0].description', /10,001/, withService({ description: 'x'.repeat(10_001) })],
    ['services[0].tags', /2,049/, withService({ tags: ['x'.repeat(2048), 'y'] })],
    ['services[0].requires[1]', /"gpu"/, withService({ requires: ['volume_mount', 'gpu'] })],
    ['services[1].id', /services\[0\]\.id/, [service, { ...service, name: 'b', plans: [{ ...plan, id: 'b' }] }]],
    ['services[1].name', /duplicate/, [service, { ...service, id: 'b', plans: [{ ...plan, id: 'b' }] }]],
    ['services[1].plans[0].id', /duplicate/, [service, { ...service, id: 'b', name: 'b', plans: [plan] }]],
    ['services[0].plans[1].name', /duplicate/, withService({ plans: [plan, { ...plan, id: 'b' }] })],
    ['services[0].tags', /list of strings/, withService({ tags: null })],
    ['services[0].instances_retrievable', /true or false/, withService({ instances_retrievable: 1 })],
    ['services[0].metadata.shareable', /true or false/, withService({ metadata: { shareable: 'yes' } })],
    [
      'services[0].dashboard_client.redirect_uri',
      /missing/,
      withService({ dashboard_client: { id: 'a', secret: 'b' } }),
    ],
    [
      'services[1].dashboard_client.id',
      /duplicate/,
      ['a', 'b'].map((id) => ({ ...service, id, name: id, plans: [{ ...plan, id }], dashboard_client: CLIENT })),
    ],
    [`${PLAN}.free`, /true or false/, withPlan({ free: 'true' })],
    [`${PLAN}.metadata`, /not an object/, withPlan({ metadata: [] })],
    [`${PLAN}.maintenance_info.notes`, /neither/, withPlan({ maintenance_info: { version: '1.0.0', notes: '' } })],
    [
      `${PLAN}.maintenance_info`,
      /2,004/,
      withPlan({ maintenance_info: { version: '1.0.0', description: '<'.repeat(328) } }),
    ],
    [`${SCHEMA}.$schema`, /known draft/, withSchema({ $schema: 'https://json-schema.org/draft-04/schema#' })],
    [`${SCHEMA}.$schema`, /known draft/, withSchema({ $schema: 'http://json-schema.org/draft-07/schema#' })],
    [`${SCHEMA}.$schema`, /known draft/, withSchema({ $schema: 'http://example.com/schema' })],
    [`${SCHEMA}.exclusiveMinimum`, /draft-04/, withSchema({ ...DRAFT_06, minimum: 0, exclusiveMinimum: 3 })],
    [`${SCHEMA}.$ref`, /nothing/, withSchema({ ...DRAFT_04, $ref: '#/definitions/size' })],
    [PLAN, /not an object/, withService({ plans: [null] })],
    [`${PLAN}.id`, /string/, withPlan({ id: 7 })],
    [`${PLAN}.description`, /missing/, withPlan({ description: undefined })],
    [`${PLAN}.maintenance_info.version`, /semantic/, withPlan({ maintenance_info: { version: '1.2' } })],
    [`${PLAN}.maintenance_info.version`, /semantic/, withPlan({ maintenance_info: { version: 'v1.2.0' } })],
    [`${PLAN}.maximum_polling_duration`, /whole/, withPlan({ maximum_polling_duration: 1.5 })],
    [`${PLAN}.schemas`, /not an object/, withPlan({ schemas: [] })],
    [SCHEMA, /64 kB/, withSchema({ ...DRAFT_04, description: 'x'.repeat(65_536) })],
    [`${SCHEMA}.$schema`, /missing/, withSchema({ type: 'object' })],
    [`${SCHEMA}.properties.a.required`, /draft-04/, withSchema({ ...DRAFT_04, properties: { a: { required: true } } })],
    [
      `${SCHEMA}.properties.default.allOf[0].$ref`,
      /external/,
      withSchema({ ...DRAFT_04, properties: { default: { allOf: [{ $ref: 'size.json' }] } } }),
    ],
  ])('is refused by Cloud Foundry for %s: %s', (path, fault, services) => {
    expect(faultsOf(services)).toEqual([{ path, fault: expect.stringMatching(fault), platform: 'cloud-foundry' }]);
  });

  it('is refused by service-catalog for a long id or name', () => {
    expect(faultsOf(withPlan({ id: 'x'.repeat(64), name: 'x'.repeat(63) }))).toMatchObject([
      { path: `${PLAN}.id`, platform: 'service-catalog' },
    ]);
  });

  it('may name draft-06 in a schema that is also valid draft-04, whose size counts in characters', () => {
    expect(faultsOf(withSchema({ ...DRAFT_06, description: 'é'.repeat(40_000) }))).toEqual([]);
  });

  it('may have all that only looks like a fault', () => {
    const properties = { $ref: { $ref: '#/definitions/size', default: { $ref: 'data' } } };
    const schemas = { service_instance: { create: { parameters: { ...DRAFT_04, properties } }, update: {} } };
    const plans = [{ ...plan, schemas, maintenance_info: { version: '1.2.0-rc.1+b7' }, maximum_polling_duration: 60 }];
    const twin = { ...service, id: 'b', name: 'b', plans: [{ ...plan, id: 'b' }] };
    expect(faultsOf([{ ...service, plans, description: 'x'.repeat(10_000) }, twin])).toEqual([]);
  });
});

describe('check', () => {
  it('passes a sound broker behind a private authority, with a GET alone', async () => {
    const authority = issue('authority', { ca: true });
    const broker = await startBroker({
      tls: issue('broker', { by: authority }),
      catalog: { services: withPlan({ name: 'x'.repeat(64) }) },
    });
    const cwd = tempFolder();
    writeConfig(cwd, { db: broker }, { brokers: { db: { tls: { ca: authority.cert }, plans: { tiny: {} } } } });

    const { code, stdout } = await run(['check', '--for', 'cloud-foundry'], { cwd });

    expect(stdout).toMatch(/✓ +TLS +certificate verified\n +✓ +login +accepted\n +✓ +catalog +1 service, 1 plan\n/);
    expect(stdout).toContain('brokers.db.plans.tiny is the id of no plan');
    expect([code, broker.calls().length]).toEqual([0, 1]);
  });

  it('says for each broker at which step it fails', async () => {
    const brokers = {
      down: await startBroker(),
      untrusted: await startBroker({ tls: issue('broker') }),
      locked: await startBroker({ authorize: () => false }),
      router: (await startBroker()).always('catalog', { status: 200, text: '<html>' }),
      faulty: await startBroker({ catalog: demoCatalog({ requires: ['\x1b[2J'] }) }),
    };
    const cwd = tempFolder();
    writeConfig(cwd, brokers);
    await brokers.down.close();

    const { code, stdout } = await run(['check'], { cwd });

    expect(code).toBe(1);
    expect(stdout).toMatch(/broker down\n +✗ +reachable +connection refused/);
    expect(stdout).toMatch(/✗ +TLS +certificate is self-signed/);
    expect(stdout).toMatch(/✗ +login +refused with 401/);
    expect(stdout).toMatch(/✗ +catalog +the answer is not a JSON object/);
    expect(stdout).toMatch(/services\[0\]\.requires\[0\] "\ufffd\[2J" .* Cloud Foundry would refuse it/);
    expect(stdout).toContain('Found 5 problems.');
  });

  it.each([
    [true, 0, /valid for a deployment[\s\S]*✓ +catalog/],
    [false, 2, /brokers\.db\.url is http:/],
  ])('holds a file with a generated password to the rules of a deployment (%#)', async (allowHttp, exit, output) => {
    const { url } = await startBroker({ authorize: () => true });
    const cwd = tempFolder();
    const file = { platforms: { cf: { credentials: [{ username: 'cf' }] } }, brokers: { db: { url, allowHttp } } };
    writeFileSync(join(cwd, 'osb-guard.yaml'), JSON.stringify(file));

    const { code, stdout, stderr } = await run(['check'], { cwd });

    expect(stdout + stderr).toMatch(output);
    expect(code).toBe(exit);
  });

  it('names a missing secret, and still checks the brokers', async () => {
    const cwd = tempFolder();
    const credentials = [{ username: 'cf', password: { env: 'NEVER_SET' } }];
    writeConfig(cwd, { db: await startBroker() }, { platforms: { cf: { credentials } } });

    const { code, stdout } = await run(['check', '--json'], { cwd });

    expect(code).toBe(2);
    expect(JSON.parse(stdout)).toMatchObject({
      ok: false,
      secretFaults: [expect.stringContaining('NEVER_SET')],
      brokers: [{ broker: 'db', login: { ok: true }, faults: [] }],
    });
  });
});
