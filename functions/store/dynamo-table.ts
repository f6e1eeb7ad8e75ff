import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  DescribeTableCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  type PutItemCommandInput,
  QueryCommand,
  ScanCommand,
} from '@aws-sdk/client-dynamodb';
import { abortableCalls } from '../support/abortable.ts';
import { errorName } from '../support/text.ts';
import type { Item, ItemTable, Key, Page } from './item-table.ts';
import { TABLE } from './table.ts';

type Attributes = Record<string, AttributeValue>;

export function createDynamoTable(client: DynamoDBClient, TableName: string): ItemTable {
  const abortable = abortableCalls(client);
  const getOne = async (key: Key, signal?: AbortSignal): Promise<Item | undefined> => {
    const { Item } = await client.send(
      abortable(new GetItemCommand({ TableName, Key: keyAttributes(key), ConsistentRead: true }), signal),
    );
    return Item && fromAttributes(Item);
  };

  return {
    async get(keys, signal) {
      if (keys.length < 2) return Promise.all(keys.map((key) => getOne(key, signal)));
      const RequestItems = { [TableName]: { Keys: keys.map(keyAttributes), ConsistentRead: true } };
      const { Responses, UnprocessedKeys } = await client.send(
        abortable(new BatchGetItemCommand({ RequestItems }), signal),
      );
      // A throttled batch succeeds in part, and what it skipped must not be taken for missing.
      if (UnprocessedKeys?.[TableName]?.Keys?.length) return Promise.all(keys.map((key) => getOne(key, signal)));
      const items = (Responses?.[TableName] ?? []).map(fromAttributes);
      return keys.map(({ pk, sk }) => items.find((item) => item.pk === pk && item.sk === sk));
    },

    async put(item, condition, signal) {
      try {
        await client.send(
          abortable(
            new PutItemCommand({
              TableName,
              Item: toAttributes(item),
              ...(condition && hasVersion(condition.version)),
            }),
            signal,
          ),
        );
        return true;
      } catch (error) {
        if (errorName(error) === 'ConditionalCheckFailedException') return false;
        throw error;
      }
    },

    async delete(key, signal) {
      await client.send(abortable(new DeleteItemCommand({ TableName, Key: keyAttributes(key) }), signal));
    },

    async query(pk, skPrefix, { limit, cursor }, signal) {
      const command = new QueryCommand({
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: 'pk = :pk AND begins_with(sk, :prefix)',
        ExpressionAttributeValues: toAttributes({ ':pk': pk, ':prefix': skPrefix }),
        Limit: limit,
        ExclusiveStartKey: startKey(cursor),
      });
      return toPage(await client.send(abortable(command, signal)));
    },

    async queryIndex({ index, partition, upTo = Number.MAX_SAFE_INTEGER, limit, cursor }, signal) {
      const { partitionKey, sortKey } = TABLE.indexes[index];
      const command = new QueryCommand({
        TableName,
        IndexName: index,
        KeyConditionExpression: `${partitionKey.name} = :partition AND ${sortKey.name} <= :upTo`,
        ExpressionAttributeValues: toAttributes({ ':partition': partition, ':upTo': upTo }),
        Limit: limit,
        ExclusiveStartKey: startKey(cursor),
      });
      return toPage(await client.send(abortable(command, signal)));
    },

    async scan(cursor, signal) {
      return toPage(
        await client.send(
          abortable(new ScanCommand({ TableName, ConsistentRead: true, ExclusiveStartKey: startKey(cursor) }), signal),
        ),
      );
    },

    async identity(signal) {
      return (await client.send(abortable(new DescribeTableCommand({ TableName }), signal))).Table?.TableId;
    },
  };
}

function hasVersion(version: number): Partial<PutItemCommandInput> {
  if (version === 0) return { ConditionExpression: 'attribute_not_exists(pk)' };
  return { ConditionExpression: 'version = :read', ExpressionAttributeValues: toAttributes({ ':read': version }) };
}

function keyAttributes({ pk, sk }: Key): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

function toAttributes(values: Record<string, Item[string]>): Attributes {
  const attributes: Attributes = {};
  for (const [name, value] of Object.entries(values)) {
    if (typeof value === 'string') attributes[name] = { S: value };
    else if (typeof value === 'number') attributes[name] = { N: String(value) };
    else if (value) attributes[name] = { B: value };
  }
  return attributes;
}

function fromAttributes(attributes: Attributes): Item {
  const entries = Object.entries(attributes).map(([name, { S, N, B }]) => [
    name,
    N === undefined ? (S ?? B) : Number(N),
  ]);
  return Object.fromEntries(entries) as Item;
}

function startKey(cursor: string | undefined): Attributes | undefined {
  return cursor === undefined ? undefined : toAttributes(JSON.parse(cursor) as Item);
}

function toPage({ Items = [], LastEvaluatedKey }: { Items?: Attributes[]; LastEvaluatedKey?: Attributes }): Page<Item> {
  return {
    items: Items.map(fromAttributes),
    cursor: LastEvaluatedKey && JSON.stringify(fromAttributes(LastEvaluatedKey)),
  };
}
