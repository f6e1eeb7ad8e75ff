import { once } from 'node:events';
import { type ClientRequest, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { basic, type Fault, type PlatformClient } from '../../harness/index.ts';

const CHUNK = Buffer.alloc(64 * 1024, ' ');

/** Writes as fast as the other side reads, until it hangs up. Gives the bytes written. */
export function flood(stream: ClientRequest | ServerResponse, maxBytes = Number.POSITIVE_INFINITY): Promise<number> {
  let written = 0;
  const more = () => {
    while (!stream.destroyed && written < maxBytes) {
      written += CHUNK.length;
      if (!stream.write(CHUNK)) return;
    }
    stream.end();
  };
  stream.on('drain', more);
  more();
  return new Promise((resolve) => stream.on('close', () => resolve(written)));
}

/** A broker's answer of so many bytes, or one without end, and how many the guard let it write. */
export function floodingReply(status: number, bytes?: number): { fault: Fault; written: Promise<number> } {
  const fault: Fault = { apply: true };
  const written = new Promise<number>((resolve) => {
    fault.respond = (response) =>
      resolve(flood(response.writeHead(status, bytes ? { 'content-length': bytes } : {}), bytes));
  });
  return { fault, written };
}

/** A broker's answer that begins at once, and then grows by a byte at a time for ever. */
export function drippingReply(status: number): Fault {
  return {
    apply: true,
    respond(response) {
      response.writeHead(status).write('{');
      const drip = setInterval(() => response.write(' '), 25);
      return once(response, 'close').then(() => clearInterval(drip));
    },
  };
}

/** A request whose body the test writes itself. Without a length it is sent in chunks. */
export function upload(platform: PlatformClient, method: string, instanceId: string, length?: number) {
  const framing = length === undefined ? { 'transfer-encoding': 'chunked' } : { 'content-length': length };
  const body = request(`${platform.url}/v2/service_instances/${instanceId}`, {
    method,
    headers: { authorization: basic(platform.login), 'x-broker-api-version': '2.17', ...framing },
  });
  body.on('error', () => {}).flushHeaders();
  const answer = new Promise<IncomingMessage>((resolve) => body.on('response', resolve)).then(async (response) => ({
    status: response.statusCode,
    json: JSON.parse(await text(response)),
  }));
  return { body, answer };
}
