import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { LIFECYCLES, PATIENTLY, type Scene, setScene } from '../support/lifecycles.ts';
import { MotoInterpreter, type Run } from './moto-interpreter.ts';

const COMMON = ['Send', 'BackOff', 'Poll', 'Succeeded', 'Failed'];
const MAIN_STATES = {
  create: [...COMMON, 'Settle', 'Ask', 'FetchBinding', 'CleanUp', 'PollCleanUp'],
  update: COMMON,
  delete: [...COMMON, 'Settle', 'Ask', 'Unbind', 'CleanUp'],
};

const moto = new MotoInterpreter();
let scene: Scene;

beforeAll(async () => {
  scene = await setScene({}, moto.start);
});

afterAll(async () => {
  await scene?.deployment.close();
  await scene?.broker.close();
});

describe("on moto's interpreter", () => {
  for (const [name, lifecycle] of Object.entries(LIFECYCLES)) it(name, () => lifecycle(scene));

  it('each execution ends in a state of its own, and the main states were entered', async () => {
    const running = async (): Promise<Run[]> => (await moto.runs()).filter(({ status }) => status === 'RUNNING');
    await expect.poll(running, PATIENTLY).toEqual([]);
    const runs = await moto.runs();
    const endings = runs.map(({ status, states, error }) => [status, states.at(-1), error].join(' ').trim());
    expect(new Set(endings)).toEqual(
      new Set(['SUCCEEDED Succeeded', 'FAILED Failed Rejected', 'FAILED Failed BrokerFailed']),
    );
    for (const [kind, states] of Object.entries(MAIN_STATES)) {
      const entered = runs.filter(({ machine }) => machine.endsWith(kind)).flatMap((run) => run.states);
      expect(entered, kind).toEqual(expect.arrayContaining(states));
    }
  });
});
