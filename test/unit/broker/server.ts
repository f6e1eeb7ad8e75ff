import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer, type ServerOptions } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** A loopback server that lasts as long as the test, and keeps what it saw. */
export async function listen(handler: RequestListener, tls?: ServerOptions) {
  const server = tls ? createSecureServer(tls, handler) : createServer(handler);
  const requests: Parameters<RequestListener>[0][] = [];
  const sockets: Socket[] = [];
  server.on('request', (request) => requests.push(request));
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = async () => {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, sockets, close };
}

export const ok: RequestListener = (_, response) => response.end('{}');
