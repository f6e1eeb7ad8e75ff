import { once } from 'node:events';
import { createServer, request as httpRequest, type IncomingMessage, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import { type Access, covers } from './iam.ts';
import { arn, secretArn } from './template.ts';

/** The fields of a request that name what it touches. */
interface Input {
  TableName?: string;
  IndexName?: string;
  RequestItems?: Record<string, unknown>;
  SecretId?: string;
  stateMachineArn?: string;
  executionArn?: string;
  TopicArn?: string;
  logGroupName?: string;
  logStreamName?: string;
}

export interface AwsCall extends Access {
  caller: string;
  allowed: boolean;
}

export type Answer = [status: number, body: string];
export type Backend = (action: string, body: string, request: IncomingMessage) => Promise<Answer>;
type Service = 'dynamodb' | 'states' | 'secretsmanager' | 'sns' | 'logs';

interface Gateway {
  grants: Record<string, Access[]>;
  backends: Record<Service, Backend>;
  calls: AwsCall[];
  unavailable: Set<string>;
}

/** One endpoint for every service. It checks each call against its caller's role, as IAM would, and notes it. */
export function awsGateway({ grants, backends, calls, unavailable }: Gateway): Server {
  async function answer(request: IncomingMessage): Promise<Answer> {
    const scope = /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)/.exec(request.headers.authorization ?? '');
    const [, caller = '', service = ''] = scope ?? [];
    const body = await text(request);
    const target = request.headers['x-amz-target'];
    const input = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    const name = target ? String(target).split('.').at(-1) : input.Action;
    const checked = resourcesOf(input).map((resource) => {
      const call = { action: `${service}:${name}`, resource };
      return { ...call, caller, allowed: (grants[caller] ?? []).some((grant) => covers(grant, call)) };
    });
    calls.push(...checked);
    if (unavailable.has(`${caller} ${service}:${name}`)) return [503, '{}'];
    if (checked.every(({ allowed }) => allowed)) return backends[service as Service](name, body, request);
    return refusal('AccessDeniedException');
  }

  return createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const [status, body] = await answer(request).catch(
      (error): Answer => [500, JSON.stringify({ message: `${error}` })],
    );
    response.writeHead(status, { 'content-type': 'application/x-amz-json-1.0' }).end(body);
  });
}

function resourcesOf({
  TableName,
  IndexName,
  RequestItems,
  SecretId,
  stateMachineArn,
  executionArn,
  TopicArn,
  logGroupName,
  logStreamName,
}: Input): string[] {
  if (TableName) return [arn('dynamodb', `table/${TableName}${IndexName ? `/index/${IndexName}` : ''}`)];
  if (RequestItems) return Object.keys(RequestItems).map((table) => arn('dynamodb', `table/${table}`));
  if (logGroupName) return [arn('logs', `log-group:${logGroupName}:log-stream:${logStreamName}`)];
  if (SecretId) return [toSecretArn(SecretId)];
  return [stateMachineArn ?? executionArn ?? TopicArn ?? '*'];
}

const toSecretArn = (id: string): string => (id.startsWith('arn:') ? id : secretArn(id));
const refusal = (name: string): Answer => [400, JSON.stringify({ __type: name, message: name })];

export function forwardTo(endpoint: string): Backend {
  const passedOn = ['authorization', 'content-type', 'x-amz-date', 'x-amz-target'];
  return async (_action, body, { headers }) => {
    const entries = passedOn.map((name): [string, string] => [name, String(headers[name])]);
    const request = httpRequest(endpoint, { method: 'POST', headers: Object.fromEntries(entries) }).end(body);
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    return [response.statusCode ?? 500, await text(response)];
  };
}

/** Serves GetSecretValue from values that are kept by ARN. */
export function secretsManager(values: Map<string, string>): Backend {
  return async (_action, body) => {
    const value = values.get(toSecretArn((JSON.parse(body) as Input).SecretId ?? ''));
    return value === undefined ? refusal('ResourceNotFoundException') : [200, JSON.stringify({ SecretString: value })];
  };
}
