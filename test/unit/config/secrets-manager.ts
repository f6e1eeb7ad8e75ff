import { text } from 'node:stream/consumers';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { onTestFinished } from 'vitest';
import { createSecrets } from '../../../functions/config/secrets.ts';
import { systemClock } from '../../../functions/support/clock.ts';
import { listen } from '../broker/server.ts';

/** The real SDK client before a loopback Secrets Manager, under a clock that the test can move on. */
export async function secretsIn(values: Record<string, string | Buffer> = {}) {
  const manager = { values, calls: 0, down: false };
  const { url } = await listen(async (request, response) => {
    manager.calls++;
    const value = values[JSON.parse(await text(request)).SecretId];
    const answer = (status: number, body: object) => response.writeHead(status).end(JSON.stringify(body));
    if (manager.down) answer(500, { __type: 'InternalServiceError' });
    else if (value === undefined) answer(400, { __type: 'ResourceNotFoundException' });
    else answer(200, typeof value === 'string' ? { SecretString: value } : { SecretBinary: value.toString('base64') });
  });
  const client = new SecretsManagerClient({
    endpoint: url,
    region: 'us-east-1',
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
    maxAttempts: 1,
  });
  onTestFinished(() => client.destroy());

  let now = 0;
  const clock = { ...systemClock, now: () => now };
  const advance = (ms: number) => {
    now += ms;
  };
  return { manager, clock, advance, secrets: createSecrets(client, clock) };
}
