import { bodyLimit } from 'hono/body-limit';
import { LIMITS } from '../../config/limits.ts';
import { type JsonObject, nestsDeeperThan, parseObject } from '../../support/json.ts';
import type { AppContext } from './context.ts';
import { HttpError, malformed } from './errors.ts';

const DECISIVE = ['service_id', 'plan_id'];
const UTF8 = new TextDecoder('utf-8', { fatal: true });

function refuseSize(): never {
  throw new HttpError(413, `The request body is larger than ${LIMITS.requestBytes / 1024} KiB.`);
}

const limitStream = bodyLimit({ maxSize: LIMITS.requestBytes, onError: refuseSize });

/** Stops at the limit, so that an endless body costs no memory. */
export async function readBytes(c: AppContext): Promise<Uint8Array> {
  const read = c.get('bytes');
  if (read) return read;
  // A declared length is checked here, because the middleware opens the body as a web stream. That is slow, and after a
  // 413 the unread stream makes Node's adapter close the connection under the platform's next request.
  const declared = c.req.header('content-length');
  if (Number(declared) > LIMITS.requestBytes) refuseSize();
  try {
    if (declared === undefined) await limitStream(c, async () => {});
    c.set('bytes', new Uint8Array(await c.req.arrayBuffer()));
    return readBytes(c);
  } catch (error) {
    throw error instanceof HttpError ? error : malformed('The request body did not arrive whole.');
  }
}

/** `contentEncoding` only explains a failure, since some clients put a charset in that header. */
export function parseBody(bytes: Uint8Array, contentEncoding = ''): JsonObject {
  try {
    return parseJson(bytes);
  } catch (error) {
    const gzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
    const compression = gzip ? 'gzip' : /\b(deflate|br|zstd|compress)\b/.exec(contentEncoding.toLowerCase())?.[0];
    if (!compression) throw error;
    throw malformed(
      `The request body is compressed (${compression}). Send it as plain JSON, with no Content-Encoding.`,
    );
  }
}

function parseJson(bytes: Uint8Array): JsonObject {
  const text = decode(bytes);
  if (nestsDeeperThan(text, LIMITS.requestDepth))
    throw malformed(`The request body is nested deeper than ${LIMITS.requestDepth}.`);
  const repeated: string[] = [];
  const json = parseObject(text, LIMITS.requestDepth, (key) => repeated.push(key));
  if (!json) throw malformed('The request body must be a JSON object.');
  // Parsers differ on repeated keys, and Go's ignores letter case, so the broker might see a plan that the guard did not.
  const others = [...repeated, ...Object.keys(json).filter((key) => !DECISIVE.includes(key))];
  const twice = DECISIVE.find((field) => others.some((key) => key.toUpperCase() === field.toUpperCase()));
  if (twice) throw malformed(`${twice} must be given once, in lower case.`);
  return json;
}

function decode(bytes: Uint8Array): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw malformed('The request body must be UTF-8.');
  }
}
