import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { LOOPBACK, listen, shutDown } from '../../../local/loopback.ts';
import { run } from '../support/run.ts';

export const PYTHON = process.env.OSB_GUARD_PYTHON ?? 'python3';

export interface Moto {
  endpoint: string;
  stop(): Promise<void>;
}

export async function requireModule(name: string): Promise<void> {
  await run(PYTHON, ['-c', `import ${name}`]).catch(() => {
    throw new Error(
      `${PYTHON} can't import ${name}. Install it as docs/evidence/aws.md says, and put that Python on PATH or in OSB_GUARD_PYTHON.`,
    );
  });
}

/** moto's server on loopback. Its state machines send their Lambda tasks to `lambdaPort`. */
export async function startMoto(lambdaPort?: string): Promise<Moto> {
  await requireModule('moto.server');
  const probe = createServer();
  const endpoint = await listen(probe);
  await shutDown(probe);

  const { port } = new URL(endpoint);
  const { PATH, HOME } = process.env;
  const child = spawn(PYTHON, ['-m', 'moto.server', '--host', LOOPBACK, '--port', port], {
    stdio: 'ignore',
    env: {
      PATH,
      HOME,
      MOTO_PORT: lambdaPort ?? port,
      MOTO_IAM_LOAD_MANAGED_POLICIES: 'true',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  });
  while (
    !(await fetch(`${endpoint}/moto-api/`).then(
      ({ ok }) => ok,
      () => false,
    ))
  ) {
    if (child.exitCode !== null) throw new Error(`moto's server ended with code ${child.exitCode}.`);
    await setTimeout(200);
  }
  return {
    endpoint,
    async stop() {
      if (child.kill()) await once(child, 'exit');
    },
  };
}
