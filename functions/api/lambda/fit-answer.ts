import { gzipSync } from 'node:zlib';
import type { APIGatewayProxyResult } from 'hono/aws-lambda';

const MAX_RESULT_BYTES = 6 * 1024 * 1024;
/** JSON spends at most six bytes on a character. */
const SURELY_FITS = MAX_RESULT_BYTES / 8;

const TOO_LARGE = JSON.stringify({
  description: "The catalog is too large for Lambda's 6 MB answer, and the request does not accept gzip.",
});

/** Lambda counts a result as JSON, in which each quote of a catalog doubles, and fails in plain text past its limit. */
export function fitAnswer(result: APIGatewayProxyResult, acceptEncoding = ''): APIGatewayProxyResult {
  if (result.body.length < SURELY_FITS || Buffer.byteLength(JSON.stringify(result)) <= MAX_RESULT_BYTES) return result;
  if (!/\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(acceptEncoding))
    return { ...result, statusCode: 502, body: TOO_LARGE };
  return {
    statusCode: result.statusCode,
    headers: { ...result.headers, 'content-encoding': 'gzip' },
    body: gzipSync(result.body).toString('base64'),
    isBase64Encoded: true,
  };
}
