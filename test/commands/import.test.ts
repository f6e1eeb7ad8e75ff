import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readImportFile } from '../../cli/operator/import-file.ts';
import { HALF_MADE, OTHER_PLAN_ID, tempFolder } from '../harness/index.ts';
import { STUCK, useOperatorScenes } from './support/operator.ts';

const scene = useOperatorScenes();

function read(content: string | Buffer) {
  const path = join(tempFolder(), 'file');
  writeFileSync(path, content);
  return readImportFile(path);
}
const idsIn = (content: string | Buffer) => read(content).listed.map(({ instanceId }) => instanceId);
const page = (guids: string[], more = {}) =>
  JSON.stringify({ resources: guids.map((guid) => ({ guid, type: 'managed' })), ...more }, null, 2);

describe('an import file', () => {
  it.each([
    ['a byte-order mark and CRLF', '\ufeffa1\r\nb2\r\n'],
    ['UTF-16', Buffer.from('\ufeffa1\r\nb2\r\n', 'utf16le')],
    ['bare carriage returns', 'a1\rb2'],
    ['blank lines and spaces', '\n  a1\t\n\n\u00a0b2\u200b \n \n'],
    ['quotes', '"a1"\n\'b2\'\n'],
    ['curly quotes', '\u201ca1\u201d\n" b2 "'],
    ['a header', '"Service Instance GUID"\na1\nb2'],
    ['two exports, joined', '\ufeffid\na1\n\ufeffid\nb2\na1\n'],
    ['empty cells', 'sep=;\nguid;;\na1;;\n;;\nb2;;'],
    ['Markdown', '```csv\nid\na1\n`b2`\n```'],
    ['comments', '# production\na1\n#b3\nb2'],
    ["a SQL client's frame", ' guid \n------\n a1\n b2\n(2 rows)\n'],
    ["another SQL client's frame", '+----+\n| id |\n+----+\n| a1 |\n| b2 |\n+----+'],
    ['pages one after another', `${page(['a1'])}\r\n\r\n\ufeff${page(['b2'])}${page([])}`],
    ['pages in a list', `[${page(['a1'])},${page(['b2'])}]`],
    ['resources without their page', '{"guid":"a1"}\n{"guid":"b2"}'],
    ['a list of ids', '["a1","b2"]'],
  ])('may have %s', (_, content) => expect(idsIn(content)).toEqual(['a1', 'b2']));

  it('takes a first id that only ends like a header, and a quoted id as it is', () => {
    expect(idsIn('my-id\n"two, words"\n"#7"')).toEqual(['my-id', 'two, words', '#7']);
  });

  it("keeps name, space and organization from Cloud Foundry's JSON, and skips what no broker holds", () => {
    const { listed, userProvided, warnings } = read(readFileSync('test/fixtures/import/instances.json'));
    expect([listed.length, userProvided, warnings]).toEqual([2, 1, []]);
    expect(listed[0]).toEqual({
      instanceId: '0b7e4a52-6c1d-4f0e-9a33-5d2f8c91e7a4',
      location: {
        name: 'orders {"db"}',
        space: 'space-1',
        spaceName: 'dev',
        organization: 'org-1',
        organizationName: 'acme',
      },
    });
  });

  it('gets a warning if pages are missing', () => {
    expect(read(page(['a1'], { pagination: { total_results: 60 } })).warnings).toEqual([
      expect.stringContaining('lists 60 instances, and the file has only 1'),
    ]);
  });

  it.each([
    ['a1\nb/2', /line 2: "b\/2" is no id/],
    ['a1,orders\n', /line 1: "a1,orders" is not one id/],
    ['"a1","orders"\n', /line 1: .* is not one id/],
    ['a1\n\n"b2', /line 3: .* is not one id/],
    ['a1\nA1', /line 2: "A1" differs only in letter case from the id at line 1/],
    [Buffer.from('a1\ncaf\xe9', 'latin1'), /line 2: .* is not UTF-8/],
    ['a1\nb\x1b[2J', /line 2: "b\ufffd\[2J" is no id/],
    ['guid\n', /holds no ids/],
    [`${page(['a1'])}\n${page(['b2']).slice(0, -9)}`, /line 9: .* is cut off/],
    [`${page(['a1'])}\nFAILED`, /line 9: .* is not JSON/],
    ['{"errors":[{"detail":"Authentication error"}]}', /an error from Cloud Foundry \(Authentication error\)/],
    ['{"resources":[{"guid":"b1","type":"app"}]}', /resources\[0\]: this is no service instance/],
    ['{"resources":[{"metadata":{"guid":"a1"}}]}', /resources\[0\]: this is no service instance/],
  ])('is refused for %j', (content, message) => expect(() => read(content)).toThrow(message));
});

describe('import', () => {
  it('lets an instance survive a PUT that the broker answers with 500', async () => {
    const { name, broker, platform, spawn, file, state, audit } = await scene();
    broker.seed('old-db');
    broker.always('provision', { status: 500, body: { description: 'it exists' } });

    const ended = await spawn('import', file('\ufeffguid\r\n"old-db"\r\n'), '--broker', name, '--platform', name);
    const put = await platform.provision('old-db');

    expect(ended).toMatchObject({ code: 0, stdout: `Imported 1 instance at broker ${name} for platform ${name}.\n` });
    expect((await platform.pollUntilDone(put)).json.state).toBe('failed');
    expect([await state('old-db'), broker.holds('old-db')]).toEqual(['ready', 1]);
    expect(broker.calls('changing')).toMatchObject([{ endpoint: 'provision' }]);
    expect(audit()).toMatchObject([{ phase: 'begun' }, { action: 'import', instanceId: 'old-db', to: 'ready' }]);
  });

  it('changes nothing in a dry run, for a bad line, or of a live record', async () => {
    const { name, broker, platform, cli, json, file, record, reaches, audit } = await scene({
      policy: { ...STUCK, onDoubt: 'hold' },
    });
    await platform.provision('made', { body: { plan_id: OTHER_PLAN_ID } });
    await platform.deprovision(await platform.provision('deleted'));
    broker.next('provision', HALF_MADE);
    await reaches(await platform.provision('held'), 'held');
    const records = () => Promise.all(['made', 'held', 'deleted'].map(record));
    const before = await records();
    const importing = (text: string) => ['import', file(text), '--broker', name, '--platform', name];

    const bad = await cli(...importing('new\nhalf/id\n'));
    const dry = await cli(...importing('new\nmade\nheld\ndeleted\n'), '--dry-run');

    expect(bad).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/line 2: "half\/id".*\n.*Nothing was imported/),
    });
    expect(dry.stdout).toMatch(/^Would import 1 instance.*\nKnown already: 1 instance.\nLeft as they are: 2 instances/);
    expect([await record('new'), audit()]).toEqual([undefined, []]);

    expect(await json(...importing('new\nmade\nheld\ndeleted\n'))).toMatchObject({
      imported: 1,
      known: 1,
      left: [{ state: 'held' }, { state: 'deleted' }],
    });
    expect(await json(...importing('new\n'))).toMatchObject({ imported: 0, known: 1 });
    expect(await records()).toEqual(before);
  });

  it('gives an instance and its bindings to another platform only with --reassign', async () => {
    const { name, broker, platform, guard, cli, json, file, record, backsOff } = await scene({ policy: STUCK });
    const binding = await platform.bind(await platform.provision('moving'));
    broker.next('provision', { status: 429 });
    await backsOff(await platform.provision('busy'));
    const importing = ['import', file('moving\nbusy'), '--broker', name, '--platform', 'cf'];
    expect(await cli(...importing)).toMatchObject({ code: 2, stderr: expect.stringContaining('may not use broker') });
    guard.services.config.platforms[0].brokers.push(name);
    await scene();

    expect((await cli(...importing)).stdout).toContain(`It belongs to platform ${name}. --reassign changes that.`);
    const report = await json(...importing, '--reassign');

    expect(report).toMatchObject({
      reassigned: 1,
      reassignedBindings: 1,
      left: [{ instanceId: 'busy', platform: name }],
    });
    expect((await record(binding))?.timeline.at(-1)?.event).toBe('reassigned');
    expect((await platform.unbind(binding)).status).toBe(403);
    expect((await guard.client('cf', name).unbind(binding)).status).toBe(200);
  });
});
