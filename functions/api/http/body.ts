import { LIMITS } from '../../config/limits.ts';
import { type JsonObject, nestsDeeperThan, parseObject } from '../../support/json.ts';
import type { AppContext } from './context.ts';
import { HttpError, malformed } from './errors.ts';

const DECISIVE = ['service_id', 'plan_id'];
const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** Stops at the limit, so that an endless body costs no memory. */
export async function readBytes(c: AppContext): Promise<Uint8Array> {
  const tooLarge = (): HttpError =>
    new HttpError(413, `The request body is larger than ${LIMITS.requestBytes / 1024} KiB.`);
  const declared = Number(c.req.header('content-length'));
  if (declared > LIMITS.requestBytes) throw tooLarge();
  try {
    if (declared >= 0) return new Uint8Array(await c.req.arrayBuffer());
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      if (size > LIMITS.requestBytes) throw tooLarge();
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw error instanceof HttpError ? error : malformed('The request body did not arrive whole.');
  }
}

export function parseBody(bytes: Uint8Array): JsonObject {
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
