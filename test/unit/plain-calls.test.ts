import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { expect, it, vi } from 'vitest';
import { createDynamoTable } from '../../functions/store/dynamo-table.ts';
import { openStorage, TABLE_NAME } from '../../local/storage.ts';
import { allowPlainCalls } from '../harness/plain-calls.ts';

it("the harness's plain calls give what the SDK gives", async ({ onTestFinished }) => {
  const sdk = vi.spyOn(Object.getPrototypeOf(DynamoDBClient.prototype), 'send');
  onTestFinished(() => sdk.mockRestore());

  async function play(plainly: boolean) {
    const { client, endpoint, close } = await openStorage(undefined);
    onTestFinished(close);
    if (plainly) onTestFinished(allowPlainCalls(endpoint));
    const table = createDynamoTable(client, TABLE_NAME);
    const [a, b] = ['a1', 'a2'].map((sk) => ({ pk: 'İ', sk }));
    const item = {
      ...a,
      version: 1,
      text: '😀'.repeat(50_000),
      bytes: Uint8Array.of(0, 255),
      dueShard: 1,
      overdueAt: 2,
    };
    sdk.mockClear();
    const results = [
      await table.put(item, { version: 0 }),
      await table.put(item, { version: 0 }),
      await table.put(b),
      await table.get([a]),
      await table.get([a, b]),
      await table.query(a.pk, 'a', { limit: 1 }),
      await table.queryIndex({ index: 'due', partition: 1 }),
      await table.delete(b),
      await table.scan(),
      await table.put({ ...a, sk: '' }).catch(String),
      await table.put(b, undefined, AbortSignal.abort()).catch(String),
    ];
    return { results, bySdk: sdk.mock.calls.length };
  }

  const { results } = await play(false);

  expect(await play(true)).toStrictEqual({ results, bySdk: 2 });
});
