import { connect, type Socket } from 'node:net';
import { type AttributeValue, ConditionalCheckFailedException, DynamoDBClient } from '@aws-sdk/client-dynamodb';

// The SDK's middleware and Node's HTTP client cost more than the guard and dynalite together. A command's input and
// output are DynamoDB's JSON, but for binary values, so the commonest calls are posted as they are.

type Item = Record<string, AttributeValue>;
type Output = { Item?: Item; Items?: Item[]; Responses?: Record<string, Item[]>; __type?: string; message?: string };
type Response = { status: number; output: Output };
type Command = { input: { Item?: Item } };
type Options = { abortSignal?: AbortSignal };

const ACTION = /^(GetItem|BatchGetItem|PutItem|DeleteItem|Query|Scan)Command$/;
/** As in the SDK. */
const MAX_SOCKETS = 50;
const HEAD = [
  'POST / HTTP/1.1',
  'host: localhost',
  'content-type: application/x-amz-json-1.0',
  'x-amz-date: 20260101T000000Z',
  'authorization: AWS4-HMAC-SHA256 Credential=local, SignedHeaders=host, Signature=local',
].join('\r\n');

/** Open connections to one dynalite, each with one call at a time. */
class Pool {
  readonly #url: URL;
  readonly #idle: Socket[] = [];
  readonly #waiting: (() => void)[] = [];
  #busy = 0;

  constructor(endpoint: string) {
    this.#url = new URL(endpoint);
  }

  async post(action: string, body: string, signal?: AbortSignal): Promise<Response> {
    if (this.#busy < MAX_SOCKETS) this.#busy++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      signal?.throwIfAborted();
      const socket = this.#idle.pop() ?? connect(Number(this.#url.port), this.#url.hostname).on('error', () => {});
      const length = Buffer.byteLength(body);
      socket.write(`${HEAD}\r\nx-amz-target: DynamoDB_20120810.${action}\r\ncontent-length: ${length}\r\n\r\n${body}`);
      const response = await responseOn(socket);
      this.#idle.push(socket);
      return response;
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#busy--;
    }
  }
}

/** dynalite's answers have a length and a JSON body. */
function responseOn(socket: Socket): Promise<Response> {
  return new Promise((resolve, reject) => {
    const closed = (): void => reject(new Error('The table hung up.'));
    if (socket.destroyed) return closed();
    let bytes: Buffer | undefined;
    const read = (chunk: Buffer): void => {
      bytes = bytes ? Buffer.concat([bytes, chunk]) : chunk;
      const bodyAt = bytes.indexOf('\r\n\r\n') + 4;
      if (bodyAt < 4) return;
      const head = bytes.toString('latin1', 0, bodyAt);
      const length = /content-length: (\d+)/i.exec(head)?.[1];
      if (!length) return void socket.destroy();
      if (bytes.length < bodyAt + Number(length)) return;
      socket.off('data', read).off('close', closed);
      resolve({ status: Number(head.slice(9, 12)), output: JSON.parse(bytes.toString('utf8', bodyAt)) });
    };
    socket.on('data', read).on('close', closed);
  });
}

function bodyOf({ input }: Command): string {
  if (!input.Item) return JSON.stringify(input);
  const Item: Record<string, object> = { ...input.Item };
  for (const [name, { B }] of Object.entries(input.Item)) if (B) Item[name] = { B: Buffer.from(B).toString('base64') };
  return JSON.stringify({ ...input, Item });
}

function decoded(output: Output): Output {
  const items = output.Item ? [output.Item] : (output.Items ?? Object.values(output.Responses ?? {}).flat());
  for (const item of items) {
    for (const value of Object.values(item)) {
      if (value.B !== undefined) value.B = new Uint8Array(Buffer.from(String(value.B), 'base64'));
    }
  }
  return output;
}

/** By port. */
const pools = new Map<number, Pool>();

/** Until the result is called, clients of this dynalite go round the SDK's middleware. */
export function allowPlainCalls(endpoint: string): () => void {
  const port = Number(new URL(endpoint).port);
  pools.set(port, new Pool(endpoint));
  return () => void pools.delete(port);
}

/** Whatever ends in neither a success nor a failed condition is sent again by the SDK, whose errors are the real ones. */
export function installPlainCalls(): void {
  const sdk = Object.getPrototypeOf(DynamoDBClient.prototype);
  async function sendPlainly(this: DynamoDBClient, command: Command, options?: Options) {
    const action = ACTION.exec(command.constructor.name)?.[1];
    const pool = pools.get((await this.config.endpoint?.())?.port ?? 0);
    const response = action && (await pool?.post(action, bodyOf(command), options?.abortSignal).catch(() => {}));
    if (response) {
      const { status, output } = response;
      if (status === 200) return decoded(output);
      if (output.__type?.endsWith('#ConditionalCheckFailedException'))
        throw new ConditionalCheckFailedException({ message: String(output.message), $metadata: {} });
    }
    return sdk.send.call(this, command, options);
  }
  Object.assign(DynamoDBClient.prototype, { send: sendPlainly });
}
