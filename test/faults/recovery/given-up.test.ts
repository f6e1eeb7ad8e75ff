import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { until } from '../../../functions/api/requests/in-time.ts';
import { connect } from '../../../functions/shared/connect.ts';
import { clientOptions } from '../../../local/aws-account.ts';
import { listen, shutDown } from '../../../local/loopback.ts';
import { eventually } from '../../harness/index.ts';

const execution = { machine: 'delete', name: 'db' };

it.for([
  ['write', ({ table }) => table.put({ pk: 'demo/db', sk: 'instance' }, { version: 1 })],
  ['start of an execution', ({ executions }) => executions.start(execution, {})],
  ['hand-over of a place', ({ executions }) => executions.wake('token')],
])('a %s that the api has given up on is hung up, and never tried again', async ([, call]) => {
  const sockets = [];
  const aws = createServer(({ socket }) => sockets.push(socket));
  const options = clientOptions(await listen(aws));
  onTestFinished(() => shutDown(aws));
  const services = connect({
    ...{
      config: { brokers: [], platforms: [] },
      tableName: 'table',
      tableIdentity: 'one',
      stateMachineArns: { delete: 'arn' },
    },
    aws: { dynamodb: options, sfn: options, secretsManager: options },
  });

  await expect(call(until(services, Date.now() + 1500))).rejects.toThrow('no time left');
  await eventually(() => sockets[0].destroyed);
  // The SDK's first retry comes within 200 ms of a failure.
  await setTimeout(600);

  expect(sockets).toHaveLength(1);
});
