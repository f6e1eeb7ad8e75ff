import { Hono } from 'hono';
import { type APIGatewayProxyResult, handle, type LambdaEvent } from 'hono/aws-lambda';
import { connect } from '../shared/connect.ts';
import { lambdaSettings } from '../shared/environment.ts';
import type { KeepActive } from '../shared/keep-active.ts';
import { createApp } from './app.ts';
import { SOURCE_REFUSED, sourceCheck } from './lambda/allowed-sources.ts';
import { type ApiReport, type CheckEvent, checkApi } from './lambda/check.ts';
import { ECHO_HEADER, echo } from './lambda/echo.ts';
import { fitAnswer } from './lambda/fit-answer.ts';
import { RELAYED_HEADER } from './relay/answer.ts';

type UrlEvent = Extract<LambdaEvent, { rawPath: string }>;

const app = createApp(connect(lambdaSettings()));
const admits = sourceCheck(process.env);

const adapter = new Hono<{ Bindings: { event: UrlEvent } }>({ getPath: () => '/' });
const relayed = new WeakSet<UrlEvent>();
adapter.all('/', async (c) => {
  const response = await app.fetch(c.req.raw, { rawPath: c.env.event.rawPath });
  if (response.headers.has(RELAYED_HEADER)) relayed.add(c.env.event);
  return response;
});

/** A relayed body goes in base64 whatever its content type, since as text any byte that is not UTF-8 would be lost. */
function adapt(event: UrlEvent): Promise<APIGatewayProxyResult> {
  return handle(adapter, { isContentTypeBinary: () => relayed.has(event) })(event);
}

/** A GET's body is dropped, because the adapter would answer it in plain text. */
export async function handler(
  event: UrlEvent | KeepActive | CheckEvent,
): Promise<APIGatewayProxyResult | ApiReport | undefined> {
  if ('keepActive' in event) return undefined;
  if ('check' in event) return checkApi(connect(lambdaSettings()));
  if (!admits(event)) return SOURCE_REFUSED;
  if (event.headers[ECHO_HEADER] && event.requestContext.http.method === 'GET') return echo(event);
  const bodiless = ['GET', 'HEAD'].includes(event.requestContext.http.method);
  return fitAnswer(await adapt(bodiless ? { ...event, body: null } : event), event.headers['accept-encoding']);
}
