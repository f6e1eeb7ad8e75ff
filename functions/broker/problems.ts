import { describeProblem, type PlainProblemKind, type Problem } from '../osb/problem.ts';

/** Stops a call before its request is written. */
export class Unsendable extends Error {
  override name = 'Unsendable';

  constructor(readonly problem: Problem) {
    super(describeProblem(problem));
  }
}

/** By error code, first match first. Node's messages are never passed on: they give addresses. */
const PROBLEMS: [code: RegExp, kind: PlainProblemKind][] = [
  [/^(ENOTFOUND|EAI_)/, 'hostNotFound'],
  [/^ECONNREFUSED$/, 'connectionRefused'],
  [/^E(HOST|NET)(UNREACH|DOWN)$/, 'hostUnreachable'],
  [/^ETIMEDOUT$/, 'connectionTimedOut'],
  [/^(ECONNRESET|ECONNABORTED|EPIPE)$/, 'connectionClosed'],
  [/^HPE_/, 'answerNotHttp'],
  [/ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA)$/, 'clientCertificateRefused'],
  [/^CERT_HAS_EXPIRED$/, 'certificateExpired'],
  [/^CERT_NOT_YET_VALID$/, 'certificateNotYetValid'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'certificateForOtherHost'],
  [/^DEPTH_ZERO_SELF_SIGNED_CERT$/, 'certificateSelfSigned'],
  [/^(SELF_SIGNED_CERT_IN_CHAIN|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF))/, 'certificateUnknownAuthority'],
  [/CERT|^INVALID_(CA|PURPOSE)$/, 'certificateNotValid'],
  [/^(EPROTO$|ERR_SSL_|ERR_TLS_)/, 'tlsFailed'],
];

export function problemOf(error: unknown): Problem {
  if (error instanceof Unsendable) return error.problem;
  const { code = '', message = '' } = (error ?? {}) as NodeJS.ErrnoException;
  // Node has no code for this one.
  if (/(key|digest algorithm) too weak/.test(message)) return { kind: 'certificateTooWeak' };
  return { kind: PROBLEMS.find(([pattern]) => pattern.test(code))?.[1] ?? 'connectionFailed' };
}
