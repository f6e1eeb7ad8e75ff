import { Duration, Validations } from 'aws-cdk-lib';
import * as cloudfront from 'aws-cdk-lib/aws-cloudfront';
import { FunctionUrlOrigin } from 'aws-cdk-lib/aws-cloudfront-origins';
import type { IFunctionUrl } from 'aws-cdk-lib/aws-lambda';
import { AaaaRecord, ARecord, RecordTarget } from 'aws-cdk-lib/aws-route53';
import { CloudFrontTarget } from 'aws-cdk-lib/aws-route53-targets';
import { Construct } from 'constructs';
import { EDGE_HEADERS } from '../functions/api/lambda/allowed-sources.ts';
import type { Config } from '../functions/config/config.ts';
import type { Domain } from './props.ts';
import { answerTimeoutSeconds, apiTimeoutSeconds } from './timeouts.ts';

/** The longest wait for an origin that CloudFront allows without a raised quota. */
const ORIGIN_TIMEOUT_QUOTA_SECONDS = 120;

/** CloudFront keeps these for ten seconds by default. One platform's 404 or 502 must not answer the next request. */
const CACHEABLE_ERRORS = [400, 403, 404, 405, 414, 500, 501, 502, 503, 504];

const REPORT_VIEWER = `function handler(event) {
  event.request.headers['${EDGE_HEADERS.viewer}'] = { value: event.viewer.ip };
  return event.request;
}`;

export interface CustomDomainProps {
  readonly domain: Domain;
  readonly functionUrl: IFunctionUrl;
  readonly config: Config;
  /** With it, each request tells the api the caller's address. */
  readonly edgeToken?: string;
}

/** A distribution that caches nothing and only lends the function URL a name. */
export class CustomDomain extends Construct {
  readonly distribution: cloudfront.Distribution;

  constructor(scope: Construct, id: string, { domain, functionUrl, config, edgeToken }: CustomDomainProps) {
    super(scope, id);
    this.distribution = new cloudfront.Distribution(this, 'Distribution', {
      comment: 'osb-guard',
      domainNames: [domain.name],
      certificate: domain.certificate,
      minimumProtocolVersion: cloudfront.SecurityPolicyProtocol.TLS_V1_2_2021,
      errorResponses: CACHEABLE_ERRORS.map((httpStatus) => ({ httpStatus, ttl: Duration.seconds(0) })),
      defaultBehavior: {
        origin: new FunctionUrlOrigin(functionUrl, {
          readTimeout: Duration.seconds(this.originTimeoutSeconds(config)),
          customHeaders: edgeToken ? { [EDGE_HEADERS.token]: edgeToken } : undefined,
        }),
        allowedMethods: cloudfront.AllowedMethods.ALLOW_ALL,
        viewerProtocolPolicy: cloudfront.ViewerProtocolPolicy.HTTPS_ONLY,
        cachePolicy: cloudfront.CachePolicy.CACHING_DISABLED,
        // A function URL is found by its own Host.
        originRequestPolicy: cloudfront.OriginRequestPolicy.ALL_VIEWER_EXCEPT_HOST_HEADER,
        functionAssociations: edgeToken ? [this.reportViewer()] : undefined,
      },
    });
    Validations.of(this.distribution).acknowledge(
      { id: 'AwsSolutions-CFR1', reason: 'Callers are limited by address, with "allowedSources", not by country.' },
      {
        id: 'AwsSolutions-CFR2',
        reason: "Bodies are opaque and must reach the broker; a WAF's rules would drop some.",
      },
      { id: 'AwsSolutions-CFR3', reason: 'The api logs every request.' },
    );

    if (domain.hostedZone) {
      const target = RecordTarget.fromAlias(new CloudFrontTarget(this.distribution));
      const record = { zone: domain.hostedZone, recordName: `${domain.name}.`, target };
      new ARecord(this, 'A', record);
      new AaaaRecord(this, 'Aaaa', record);
    }
  }

  /** Observing stays within the quota, since with the default `callTimeout` the stack could not be deployed otherwise. */
  private originTimeoutSeconds(config: Config): number {
    const needed = answerTimeoutSeconds(config);
    const seconds = Math.max(needed, Math.min(apiTimeoutSeconds(config), ORIGIN_TIMEOUT_QUOTA_SECONDS));
    if (needed > ORIGIN_TIMEOUT_QUOTA_SECONDS) {
      Validations.of(this).addWarning(
        'OsbGuardOriginTimeout',
        `answerWithin needs CloudFront to wait ${needed} s. Raise its response timeout quota first.`,
      );
    }
    if (seconds < apiTimeoutSeconds(config)) {
      Validations.of(this).addWarning(
        'OsbGuardObserveTimeout',
        `CloudFront waits ${seconds} s, which is less than an observed broker's callTimeout may need. A slower request gets CloudFront's 504, and the guard still notes its end.`,
      );
    }
    return seconds;
  }

  private reportViewer(): cloudfront.FunctionAssociation {
    return {
      eventType: cloudfront.FunctionEventType.VIEWER_REQUEST,
      function: new cloudfront.Function(this, 'ReportViewer', {
        runtime: cloudfront.FunctionRuntime.JS_2_0,
        code: cloudfront.FunctionCode.fromInline(REPORT_VIEWER),
      }),
    };
  }
}
