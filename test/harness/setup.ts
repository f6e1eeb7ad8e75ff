import { createRequire } from 'node:module';
import { afterAll } from 'vitest';
import { lagIfAsked } from './lag.ts';
import { installPlainCalls } from './plain-calls.ts';
import './quick-dynalite.ts';

// Runs before each test file.

// Vitest asks for 100 frames, and the interpreter makes an error for each JSONPath.
Error.stackTraceLimit = 10;

installPlainCalls();
afterAll(lagIfAsked());

const { SignatureV4 } = createRequire(import.meta.url)('@smithy/signature-v4');
const signer = SignatureV4.prototype;
signer.signInFull ??= signer.signRequest;

/** The local table and Step Functions check no signature, and making one is a tenth of a call. Other logins get theirs. */
signer.signRequest = async function (request, options) {
  const { accessKeyId } = await this.credentialProvider();
  if (accessKeyId !== 'local') return this.signInFull(request, options);
  const scope = `20260101/us-east-1/${options?.signingService ?? this.service}/aws4_request`;
  request.headers['x-amz-date'] = '20260101T000000Z';
  request.headers.authorization = `AWS4-HMAC-SHA256 Credential=local/${scope}, SignedHeaders=host, Signature=local`;
  return request;
};
