import type { APIGatewayProxyEventV2WithIAMAuthorizer, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { SDK } from '../../functions/shared/connect.ts';
import { variable } from '../../functions/shared/environment.ts';
import { parseObject } from '../../functions/support/json.ts';
import { errorName } from '../../functions/support/text.ts';
import { ownMessageOf, reportError } from '../../functions/telemetry/report-error.ts';
import { AuditError, auditTo, newLogStream } from '../audit-log.ts';
import { lambdaServices } from '../lambda-services.ts';
import type { Operator } from '../operator.ts';
import { REFUSED, REQUEST } from './requests.ts';
import { Refusal, serve } from './serve.ts';

const REQUEST_DEPTH = 8;

const services = lambdaServices();
const auditLogGroupName = variable('OSB_GUARD_AUDIT_LOG');

/** The caller is whom the function URL names. A direct invocation could name anyone, so the policy denies that. */
export async function handler(
  event: Partial<APIGatewayProxyEventV2WithIAMAuthorizer>,
): Promise<APIGatewayProxyStructuredResultV2> {
  const by = event.requestContext?.authorizer?.iam?.userArn;
  if (!by) return answer(403, { message: 'AWS did not say who you are.' });
  const body = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8').toString();
  const { data: request } = REQUEST.safeParse(parseObject(body, REQUEST_DEPTH));
  if (!request)
    return answer(400, { message: 'The on-call function takes no such request. Use the release that is deployed.' });

  const signature = { by, why: 'why' in request ? request.why : undefined };
  const toAuditLog = auditTo(newLogStream(auditLogGroupName, SDK));
  const audit: Operator['audit'] = (events) => {
    // A pause acts even while the audit log is down, and is then on record only here.
    for (const { phase, action, by, broker, instanceId, bindingId } of events)
      if (phase === 'done')
        services.telemetry.log('operatorAction', { broker, instanceId, bindingId, userId: by, detail: action });
    return toAuditLog(events);
  };
  try {
    return answer(200, { result: await serve({ services, signature, audit }, request) });
  } catch (error) {
    if (error instanceof Refusal) return answer(REFUSED, { message: error.message });
    reportError(services.telemetry, error, {});
    // Any other error's message might quote what the caller may not read.
    const message = error instanceof AuditError ? error.message : ownMessageOf(error);
    return answer(500, { message: message ?? `The on-call function failed with ${errorName(error)}.` });
  }
}

function answer(statusCode: number, body: object): APIGatewayProxyStructuredResultV2 {
  return { statusCode, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
}
