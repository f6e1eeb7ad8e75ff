import { expect, test } from 'vitest';
import { reportCall } from '../../../functions/broker/report-call.ts';
import { areaOf, describeProblem, type Problem, rootCauseOf } from '../../../functions/osb/problem.ts';

const expired: Problem = { kind: 'certificateExpired' };

test.each<[Problem, string]>([
  [{ kind: 'tokenSetUpFailed', cause: expired }, 'login failed: certificate has expired'],
  [{ kind: 'tokenCallFailed', cause: expired }, 'login failed at the token endpoint: certificate has expired'],
])("a token endpoint's certificate is a problem of the login, caused by a certificate: %j", (problem, words) => {
  expect([describeProblem(problem), areaOf(problem), areaOf(rootCauseOf(problem))]).toEqual([
    words,
    'login',
    'certificate',
  ]);
});

test.each<[Problem, string, string]>([
  [{ kind: 'tokenRefused', status: 503 }, 'LoginRefused', 'login failed: the token endpoint answered 503'],
  [{ kind: 'secretUnreadable', why: 'secret pg does not exist' }, 'Errors', 'secret pg does not exist'],
  [expired, 'BrokerUnreachable', 'certificate has expired'],
])('%j counts as %s, and is logged in words', (problem, metric, detail) => {
  const seen: object[] = [];
  const telemetry = { log: (_, fields) => seen.push(fields), measure: (metrics) => seen.push(metrics) };
  reportCall(telemetry, {}, { kind: 'unsent', problem }, 1);
  expect(seen).toEqual([
    { detail, durationMs: 1 },
    { BrokerLatency: 1, BrokerUnreachable: 0, [metric]: 1 },
  ]);
});
