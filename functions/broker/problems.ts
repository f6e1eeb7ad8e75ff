import type { Problem } from '../osb/exchange.ts';

/** Stops a call before its request is written. The message is a `Problem`. */
export class Unsendable extends Error {
  override name = 'Unsendable';
}

export const CLIENT_CERTIFICATE_REFUSED: Problem = 'client certificate missing or refused';

/** By error code, first match first. Node's messages are never used: they give addresses. */
const PROBLEMS: [code: RegExp, problem: Problem][] = [
  [/^(ENOTFOUND|EAI_)/, 'host name not found'],
  [/^ECONNREFUSED$/, 'connection refused'],
  [/^E(HOST|NET)(UNREACH|DOWN)$/, 'host unreachable'],
  [/^ETIMEDOUT$/, 'connection timed out'],
  [/^(ECONNRESET|ECONNABORTED|EPIPE)$/, 'connection closed'],
  [/^HPE_/, 'answer is not HTTP'],
  [/ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA)$/, CLIENT_CERTIFICATE_REFUSED],
  [/^CERT_HAS_EXPIRED$/, 'certificate has expired'],
  [/^CERT_NOT_YET_VALID$/, 'certificate is not yet valid'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'certificate is for another host name'],
  [/^DEPTH_ZERO_SELF_SIGNED_CERT$/, 'certificate is self-signed'],
  [/^(SELF_SIGNED_CERT_IN_CHAIN|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF))/, 'certificate is from an unknown authority'],
  [/CERT|^INVALID_(CA|PURPOSE)$/, 'certificate is not valid'],
  [/^(EPROTO$|ERR_SSL_|ERR_TLS_)/, 'TLS failed'],
];

export function problemOf(error: unknown): Problem {
  if (error instanceof Unsendable) return error.message;
  const code = (error as NodeJS.ErrnoException | undefined)?.code ?? '';
  return PROBLEMS.find(([pattern]) => pattern.test(code))?.[1] ?? 'connection failed';
}
