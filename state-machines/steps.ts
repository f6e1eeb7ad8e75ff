// The worker and the state machines both follow this table. After a change, run `npm run machines`.
import type { Goal, StepName } from '../functions/lifecycle/index.ts';

/** A state's name, and the comment that Step Functions shows with it. */
type State = readonly [name: string, comment: string];

export interface StepRow {
  /** The Wait state that comes first. A step without one waits in `BackOff`, and only when it is not yet due. */
  wait?: State;
  /** What the worker is asked to do. Running executions go on asking for it, so a released name must stay. */
  task: string;
  /** The Task state that asks. */
  state: State;
}

const SEND = { task: 'send', state: ['Send', "Sends the operation's PUT, PATCH or DELETE."] } as const;
const END_WAIT = {
  task: 'expire',
  state: ['EndWait', 'Nobody came: cleans up what is unclaimed or unwanted, and lists the rest as leaked.'],
} as const;

/**
 * Where an execution goes for each `next` that the worker can answer. A clean-up has rows of its own, so that an
 * execution's graph shows what is being done.
 */
export const STEPS = {
  send: SEND,
  lookUp: {
    task: 'lookUp',
    state: ['LookUp', 'Asks whether the broker has the id already.'],
  },
  backOff: { wait: ['BackOff', 'The call did not take effect, or may safely be made again.'], ...SEND },
  awaitCall: {
    wait: ['AwaitCall', "Another worker's call is in flight. Once its mark expires, it counts as silent."],
    ...SEND,
  },
  settle: {
    wait: ['Settle', 'A call got no answer and may still be running, so nothing changing is sent.'],
    task: 'ask',
    state: ['Ask', 'Asks what became of the call that got no answer.'],
  },
  poll: {
    wait: ['WaitToPoll', 'The broker accepted the call.'],
    task: 'poll',
    state: ['Poll', "Polls the broker's last_operation."],
  },
  fetch: {
    wait: ['WaitToFetch', 'An asynchronous bind succeeds only once its credentials are stored.'],
    task: 'fetch',
    state: ['FetchBinding', 'Fetches the binding.'],
  },
  hold: {
    wait: ['Hold', 'In doubt under onDoubt: hold. Nothing is sent until an operator or a DELETE decides.'],
    ...END_WAIT,
  },
  awaitClaim: {
    wait: ['AwaitClaim', 'It succeeded after the platform was told 504, and is deleted unless the platform uses it.'],
    ...END_WAIT,
  },
  awaitPoll: {
    wait: ['AwaitPoll', 'The delete failed after its 202, and is taken up again unless the platform polls.'],
    ...END_WAIT,
  },
  awaitDelete: {
    wait: ['AwaitDelete', "Under cleanup: on-delete, what is left stays until the platform's DELETE."],
    ...END_WAIT,
  },
  cleanUp: {
    wait: ['WaitToCleanUp', 'The broker may hold something that no platform has.'],
    task: 'cleanUp',
    state: ['CleanUp', 'Sends a DELETE.'],
  },
  pollCleanUp: {
    wait: ['WaitToPollCleanUp', "The broker accepted the clean-up's DELETE."],
    task: 'pollCleanUp',
    state: ['PollCleanUp', "Polls the clean-up's DELETE."],
  },
  settleCleanUp: {
    wait: ['SettleCleanUp', "The clean-up's DELETE got no answer."],
    task: 'askCleanUp',
    state: ['AskCleanUp', 'Asks whether that DELETE was accepted after all.'],
  },
  checkCreate: {
    task: 'checkCreate',
    state: ['CheckCreate', 'The broker found nothing to delete. That counts only if it is not still creating it.'],
  },
  unbind: {
    wait: ['WaitToUnbind', 'The instance has bindings left.'],
    task: 'unbind',
    state: ['Unbind', 'Hands a page of bindings each to an execution of its own.'],
  },
  handOver: {
    task: 'handOver',
    state: ['HandOver', 'The history is filling up, so a fresh execution takes the work.'],
  },
} as const satisfies Record<string, StepRow>;

export type RowName = keyof typeof STEPS;

/** What a Task state asks of the worker. */
export type Task = (typeof STEPS)[RowName]['task'];

/** What the worker answers, and a state machine branches on. */
export type Next = RowName | 'succeeded' | 'failed' | 'replaced';

export interface Route {
  /** The task that performs the step. */
  task: Task;
  /** The `next` for a step that is due. */
  due: RowName;
  /** The `next` for a step that must wait first. */
  waiting: RowName;
}

function via(name: RowName): Route {
  const row = STEPS[name];
  return { task: row.task, due: name, waiting: 'wait' in row ? name : 'backOff' };
}

const CALL = { send: via('send'), ask: via('settle'), poll: via('poll') };

/** The row that takes each step of each goal. A step that is missing here does not compile. */
export const ROUTES: { [G in Goal]: Record<StepName<G>, Route> } = {
  create: { ...CALL, lookUp: via('lookUp'), fetch: via('fetch'), rebind: via('send'), hold: via('hold') },
  update: CALL,
  delete: { ...CALL, checkCreate: via('checkCreate'), unbind: via('unbind') },
  cleanUp: {
    send: via('cleanUp'),
    ask: via('settleCleanUp'),
    poll: via('pollCleanUp'),
    checkCreate: via('checkCreate'),
  },
  followUp: {
    unbind: via('unbind'),
    awaitClaim: via('awaitClaim'),
    awaitPoll: via('awaitPoll'),
    awaitDelete: via('awaitDelete'),
  },
};
