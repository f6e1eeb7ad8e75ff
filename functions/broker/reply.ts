import type { IncomingMessage } from 'node:http';
import { brotliDecompressSync, unzipSync } from 'node:zlib';

const CHARSET = /;\s*charset="?([^\s";]+)/i;

/** The body as text in the charset that it declares, or `undefined` if it is too large or no text. Rejects if it is cut off. */
export async function readBody(response: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  // Leaving this loop early closes the connection.
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  if (size === 0) return '';
  try {
    const bytes = unpacked(Buffer.concat(chunks), response.headers['content-encoding'], maxBytes);
    const charset = CHARSET.exec(response.headers['content-type'] ?? '')?.[1];
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** The guard asks for no compression, but some gateways apply it regardless. */
function unpacked(bytes: Buffer, encoding: string | undefined, maxOutputLength: number): Buffer {
  switch (encoding?.toLowerCase()) {
    case 'gzip':
    case 'x-gzip':
    case 'deflate':
      return unzipSync(bytes, { maxOutputLength });
    case 'br':
      return brotliDecompressSync(bytes, { maxOutputLength });
    default:
      return bytes;
  }
}
