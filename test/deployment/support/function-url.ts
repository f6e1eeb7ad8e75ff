import { createServer, type IncomingMessage, type Server } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type { LambdaProcess } from './lambda-process.ts';
import { URL_HOST } from './template.ts';

export interface UrlRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  sourceIp: string;
  body?: Buffer;
}

/** Payload format 2.0, as a function URL sends it. A body that is not declared as text comes in base64. */
export function urlEvent({ method, url, headers, sourceIp, body }: UrlRequest): APIGatewayProxyEventV2 {
  const [rawPath = '', rawQueryString = ''] = url.split(/\?(.*)/s);
  const isBase64Encoded = Boolean(body?.length) && !/^(text\/|application\/json)/.test(headers['content-type'] ?? '');
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    headers: { ...headers, host: URL_HOST, 'x-forwarded-proto': 'https', 'x-forwarded-for': sourceIp },
    ...(rawQueryString && { queryStringParameters: Object.fromEntries(new URLSearchParams(rawQueryString)) }),
    requestContext: {
      accountId: 'anonymous',
      apiId: 'abcdefgh',
      domainName: URL_HOST,
      domainPrefix: 'abcdefgh',
      http: { method, path: rawPath, protocol: 'HTTP/1.1', sourceIp, userAgent: headers['user-agent'] ?? '' },
      requestId: 'request-id',
      routeKey: '$default',
      stage: '$default',
      time: '01/Jan/2026:00:00:00 +0000',
      timeEpoch: Date.now(),
    },
    ...(body?.length && { body: body.toString(isBase64Encoded ? 'base64' : 'utf8') }),
    isBase64Encoded,
  };
}

/** Turns each HTTP request into an event for the api, and its result into the answer. */
export function functionUrl(api: LambdaProcess): Server {
  return createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      const result = (await api.invoke(await eventOf(request))) as APIGatewayProxyStructuredResultV2;
      response.writeHead(result.statusCode ?? 200, result.headers as Record<string, string>);
      response.end(Buffer.from(result.body ?? '', result.isBase64Encoded ? 'base64' : 'utf8'));
    } catch (error) {
      response.writeHead(502).end(`The function failed: ${error}`);
    }
  });
}

async function eventOf(request: IncomingMessage): Promise<APIGatewayProxyEventV2> {
  const { method = 'GET', url = '/', socket } = request;
  const headers = request.headers as Record<string, string>;
  return urlEvent({ method, url, headers, sourceIp: socket.remoteAddress ?? '', body: await buffer(request) });
}
