import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { expect, it } from 'vitest';
import { OsbGuard } from '../../infra/index.ts';
import { apiTimeoutSeconds } from '../../infra/timeouts.ts';
import { configOf } from '../harness/config.ts';
import { configFile, newStack, synth } from './support/synth.ts';
import { arn } from './support/template.ts';

const url = 'https://pg.example.com';

it.for([
  [{}, 60],
  [{ mode: 'observe', policy: { callTimeout: '1m' } }, 105],
  [{ mode: 'observe', plans: { slow: { callTimeout: '14m' } } }, 885],
] as const)('the api outlasts the calls of a broker with %j', ([broker, seconds]) => {
  const written = { platforms: { cf: { answerWithin: '50s' } }, brokers: { pg: broker } };
  expect(apiTimeoutSeconds(configOf(written, { pg: { url, login: { username: 'a', password: 'b' } } }))).toBe(seconds);
});

it("a custom domain waits for an observed broker as long as CloudFront's quota allows, and says so", () => {
  const stack = newStack();
  const certificate = Certificate.fromCertificateArn(stack, 'Certificate', arn('acm', 'certificate/1'));
  const config = configFile({ platforms: { cf: {} }, brokers: { pg: { url, mode: 'observe' } } });
  new OsbGuard(stack, 'Guard', { config, domain: { name: 'brokers.example.com', certificate } });
  const { template } = synth(stack);

  expect(template.lambda('api').Properties.Timeout).toBe(345);
  expect(template.only('CloudFront::Distribution').Properties.DistributionConfig.Origins).toMatchObject([
    { CustomOriginConfig: { OriginReadTimeout: 120 } },
  ]);
  const notes = stack.node.findAll().flatMap(({ node }) => node.metadata.map(({ data }) => String(data)));
  expect(notes).toContainEqual(expect.stringContaining('CloudFront waits 120 s'));
});
