import { createServer, request as httpRequest, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect } from '../../../functions/shared/connect.ts';
import type { Services } from '../../../functions/shared/services.ts';
import { listen, shutDown } from '../../../local/loopback.ts';
import type { Guard } from '../../harness/index.ts';

/** What becomes of one call: `reset` and `hang` strike before the service sees it, the others after it has acted. */
export type Fate = 'pass' | 'reset' | 'hang' | 'resetAnswer' | 'hangAnswer';

export interface AwsCall {
  /** Such as `PutItem`. */
  action: string;
  body: string;
}

/** The network between the guard's SDK client and one local AWS service. */
class Link {
  url = '';
  fate: (call: AwsCall) => Fate = () => 'pass';

  readonly #target: string;
  readonly #hanging = new Map<ServerResponse, AwsCall>();
  readonly #server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await text(request).catch(() => '');
    const call = { action: String(request.headers['x-amz-target']).split('.')[1] ?? '', body };
    const fate = this.fate(call);
    const strike = () => (fate.startsWith('hang') ? this.#hanging.set(response, call) : response.destroy());
    if (fate === 'reset' || fate === 'hang') return void strike();
    httpRequest(this.#target, { method: 'POST', headers: request.headers }, (answer) => {
      if (fate === 'pass') answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers));
      else answer.resume().on('end', strike);
    })
      .on('error', () => response.destroy())
      .end(body);
  });

  constructor(target: string) {
    this.#target = target;
  }

  /** Listens, at the same address each time. */
  async open() {
    this.url = await listen(this.#server, this.url ? Number(new URL(this.url).port) : 0);
  }

  /** Refuses connections. */
  close() {
    return shutDown(this.#server);
  }

  /** Resets the hanging calls that mention `id`, so that their callers need not wait out the SDK's timeout. */
  release(id = '') {
    for (const [response, call] of this.#hanging) if (call.body.includes(id)) response.destroy();
  }
}

/** Routes a running guard's calls to the table and Step Functions through links. `direct` goes around them. */
export async function rewire(guard: Guard, onTestFinished: (undo: () => Promise<void>) => void) {
  const { runtime, services } = guard;
  const direct: Services = { ...services };
  const table = new Link(runtime.aws.dynamodb.endpoint);
  const stepFunctions = new Link(runtime.aws.sfn.endpoint);
  for (const link of [table, stepFunctions]) {
    await link.open();
    onTestFinished(() => link.close());
  }
  const aws = {
    dynamodb: { ...runtime.aws.dynamodb, endpoint: table.url },
    sfn: { ...runtime.aws.sfn, endpoint: stepFunctions.url },
  };
  Object.assign(services, connect({ ...runtime, aws, telemetry: services.telemetry }));
  return { table, stepFunctions, direct };
}
