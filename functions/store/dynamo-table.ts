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
import { errorName } from '../support/text.ts';
import type { Item, ItemTable, Key, Page } from './item-table.ts';
import { TABLE } from './table.ts';

type Attributes = Record<string, AttributeValue>;

export function createDynamoTable(client: DynamoDBClient, TableName: string, abortSignal?: AbortSignal): ItemTable {
  const options = abortSignal && { abortSignal };
  const getOne = async (key: Key): Promise<Item | undefined> => {
    const { Item } = await client.send(
      new GetItemCommand({ TableName, Key: keyAttributes(key), ConsistentRead: true }),
      options,
    );
    return Item && fromAttributes(Item);
  };

  return {
    until: (signal) => createDynamoTable(client, TableName, signal),

    async get(keys) {
      if (keys.length < 2) return Promise.all(keys.map(getOne));
      const RequestItems = { [TableName]: { Keys: keys.map(keyAttributes), ConsistentRead: true } };
      const { Responses, UnprocessedKeys } = await client.send(new BatchGetItemCommand({ RequestItems }), options);
      // A throttled batch succeeds in part, and what it skipped must not be taken for missing.
      if (UnprocessedKeys?.[TableName]?.Keys?.length) return Promise.all(keys.map(getOne));
      const items = (Responses?.[TableName] ?? []).map(fromAttributes);
      return keys.map(({ pk, sk }) => items.find((item) => item.pk === pk && item.sk === sk));
    },

    async put(item, condition) {
      try {
        await client.send(
          new PutItemCommand({ TableName, Item: toAttributes(item), ...(condition && hasVersion(condition.version)) }),
          options,
        );
        return true;
      } catch (error) {
        if (errorName(error) === 'ConditionalCheckFailedException') return false;
        throw error;
      }
    },

    async delete(key) {
      await client.send(new DeleteItemCommand({ TableName, Key: keyAttributes(key) }), options);
    },

    async query(pk, skPrefix, { limit, cursor }) {
      const command = new QueryCommand({
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: 'pk = :pk AND begins_with(sk, :prefix)',
        ExpressionAttributeValues: toAttributes({ ':pk': pk, ':prefix': skPrefix }),
        Limit: limit,
        ExclusiveStartKey: startKey(cursor),
      });
      return toPage(await client.send(command, options));
    },

    async queryIndex({ index, partition, upTo = Number.MAX_SAFE_INTEGER, limit, cursor }) {
      const { partitionKey, sortKey } = TABLE.indexes[index];
      const command = new QueryCommand({
        TableName,
        IndexName: index,
        KeyConditionExpression: `${partitionKey.name} = :partition AND ${sortKey.name} <= :upTo`,
        ExpressionAttributeValues: toAttributes({ ':partition': partition, ':upTo': upTo }),
        Limit: limit,
        ExclusiveStartKey: startKey(cursor),
      });
      return toPage(await client.send(command, options));
    },

    async scan(cursor) {
      return toPage(
        await client.send(
          new ScanCommand({ TableName, ConsistentRead: true, ExclusiveStartKey: startKey(cursor) }),
          options,
        ),
      );
    },

    async identity() {
      return (await client.send(new DescribeTableCommand({ TableName }), options)).Table?.TableId;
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
