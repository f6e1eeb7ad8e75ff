// A restored object has its old id and no status, so the controller sends the PUT of a database that is in use.
import type { Fault } from '../../../local/demo-broker/faults.ts';
import type { Play } from '../play.ts';
import type { Scenario } from '../scenario.ts';
import {
  BUSY,
  FAILING_JOB,
  OBSERVING,
  OWN_ERROR,
  PAST_REPLAY_SECONDS,
  RESET,
  SHORT_PATIENCE_SECONDS,
  SHORT_RETRIES,
  takes,
  UNAVAILABLE,
} from './faults.ts';

export const WAY_IN = { startsAt: 'broker', config: OBSERVING } as const;

/** The database is made directly and adopted. Then the cluster loses its object. */
export async function adoptAndLose(play: Play, mode: 'guard' | 'observe' = 'guard') {
  await play.provision();
  await play.adopt();
  if (mode === 'guard') play.startGuarding();
  await play.loseObject();
}

export async function provisionAndLose(play: Play) {
  await play.provision();
  await play.wait(PAST_REPLAY_SECONDS);
  await play.loseObject();
}

export function restore(before: (play: Play) => Promise<unknown>, ...faults: Fault[]): Scenario['script'] {
  return async (play) => {
    await before(play);
    play.relay.next('provision', ...faults);
    await play.provision();
  };
}

/** For a broker that refuses each repeated PUT: the restore need not succeed, and the data must stay. */
export function hopeless(script: Scenario['script']): Scenario['script'] {
  return (play) => {
    play.patienceSeconds = SHORT_PATIENCE_SECONDS;
    return script(play);
  };
}

const older = (play: Play) => play.older();

/** The broker answers the first repeated PUT with a job, which leaves the database as it is. */
function restoreByJob(seconds: number, end: object): Scenario['script'] {
  return restore(
    async (play) => {
      await adoptAndLose(play);
      const endsAt = Date.now() + seconds * 1000;
      play.relay.always('pollInstance', () => ({
        status: 200,
        body: Date.now() < endsAt ? { state: 'in progress' } : end,
      }));
    },
    { status: 202, body: { operation: 'job' } },
  );
}

const lostByBroker = restore(async (play) => {
  await provisionAndLose(play);
  play.inUse.delete('instance');
  await play.broker.forget(play.ids.instance);
});

export const RESTORES: Scenario[] = [
  { name: 'restore older: 429', script: restore(older, BUSY) },
  { name: 'restore older: reset', script: restore(older, RESET) },
  { name: 'restore older: takes 55 s', script: restore(older, { ...takes(55), status: 201 }) },
  { name: 'restore older: 201 after 70 s', direct: ['lost'], script: restore(older, { ...takes(70), status: 201 }) },
  {
    name: 'restore older: 500, and a fetch shows it',
    broker: { fetches: true },
    direct: ['lost'],
    script: restore(older, OWN_ERROR),
  },
  {
    name: 'restore older: 429, then 409',
    broker: { repeatedPut: 409 },
    direct: ['unmet'],
    script: hopeless(restore(older, BUSY)),
  },
  {
    name: 'restore older: reset, then 409',
    broker: { repeatedPut: 409 },
    direct: ['unmet'],
    script: hopeless(restore(older, RESET)),
  },
  {
    name: 'restore older: a pause, then 409',
    broker: { repeatedPut: 409, fetches: true },
    direct: ['unmet'],
    script: hopeless(async (play) => {
      await play.older();
      await play.duringPause(5, () => play.provision());
    }),
  },
  { name: 'restore adopted: nothing goes wrong', ...WAY_IN, script: restore(adoptAndLose) },
  {
    name: 'restore adopted: 429, then 409',
    ...WAY_IN,
    broker: { repeatedPut: 409 },
    direct: ['unmet'],
    script: hopeless(restore(adoptAndLose, BUSY)),
  },
  { name: 'restore adopted: 503', ...WAY_IN, direct: ['lost'], script: restore(adoptAndLose, UNAVAILABLE) },
  {
    name: 'restore adopted: its job fails',
    ...WAY_IN,
    direct: ['lost'],
    script: hopeless(restoreByJob(2, FAILING_JOB)),
  },
  {
    name: 'restore adopted: its job fails after 70 s',
    ...WAY_IN,
    direct: ['lost'],
    script(play) {
      play.patienceSeconds = 150;
      return restoreByJob(70, FAILING_JOB)(play);
    },
  },
  { name: 'restore adopted: its job takes 70 s', ...WAY_IN, script: restoreByJob(70, { state: 'succeeded' }) },
  { name: 'restore adopted: reset', ...WAY_IN, script: restore(adoptAndLose, RESET) },
  {
    name: 'restore adopted: an outage beyond retryFor',
    ...WAY_IN,
    config: { ...OBSERVING, ...SHORT_RETRIES },
    async script(play) {
      await adoptAndLose(play);
      await play.duringOutage(25, () => play.provision());
    },
  },
  { name: 'restore ready: the broker has lost it, and has fetches', broker: { fetches: true }, script: lostByBroker },
  {
    name: 'restore ready: the broker has lost it, and has no fetches',
    exception: {
      findings: ['untrue'],
      why: 'Only the PUT could show that, and most brokers refuse a repeated one or make a second.',
    },
    script: lostByBroker,
  },
  {
    name: 'restore ready: the namespace has a new uid',
    script: hopeless(
      restore(async (play) => {
        await provisionAndLose(play);
        await play.namespace.recreate();
      }),
    ),
  },
  {
    name: 'restore a binding: an update has changed its password',
    broker: { fetches: true },
    async script(play) {
      await play.provision();
      await play.bind();
      await play.update();
      play.broker.changePasswords();
      await play.wait(PAST_REPLAY_SECONDS);
      await play.loseObject('binding');
      await play.bind();
    },
  },
  {
    name: 'restore an adopted binding: reset',
    ...WAY_IN,
    async script(play) {
      await play.provision();
      await play.bind();
      await play.adopt();
      play.startGuarding();
      await play.loseObject('binding');
      play.relay.next('bind', RESET);
      await play.bind();
    },
  },
];
