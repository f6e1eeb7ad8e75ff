import { describe, expect, it } from 'vitest';
import { fromStored } from '../../../functions/store/read-format-1.ts';
import { toStored } from '../../../functions/store/write-format-1.ts';

// Old and new functions overlap in a deployment, so each must make sense of what the other stores.

const STORED = {
  format: 1,
  version: 3,
  writes: [],
  broker: 'db',
  instanceId: 'one',
  owner: 'cf',
  earlier: [],
  timeline: [],
};
const OPERATION = { id: 'ab12', kind: 'create', startedAt: 5, acceptsIncomplete: true, pollable: true, attempts: 1 };
const PROGRESS = { dueAt: 9, since: 5, calls: 0 };
const throughJson = (record) => JSON.parse(JSON.stringify(toStored(record)));

describe('what the first release stored', () => {
  it('counts as answered 202 if it was accepted or had failed an attempt', () => {
    const told = (more) =>
      fromStored({ ...STORED, standing: 'unknown', operation: { ...OPERATION, ...more } }).operation.told.is;

    expect([told({}), told({ acceptedAt: 6 }), told({ firstCause: { reason: 'InDoubt' } })]).toEqual([
      'nothing',
      'attending',
      'attending',
    ]);
  });

  it('never has its failed delete taken up, since it noted no polls', () => {
    const operation = {
      ...OPERATION,
      kind: 'delete',
      promised: true,
      outcome: { state: 'failed', status: 502, at: 7 },
    };

    expect(fromStored({ ...STORED, standing: 'ready', operation }).operation.told.is).toBe('attending');
  });

  it('is ready if it began another operation on what was unwanted', () => {
    const status = (work) => fromStored({ ...STORED, standing: 'ready', leftover: {}, work }).status.is;

    expect([
      status({ goal: 'cleanUp', step: 'send' }),
      status({ goal: 'update', step: 'send' }),
      status(undefined),
    ]).toEqual(['unwanted', 'ready', 'ready']);
  });
});

describe('a step that the first release lacks', () => {
  const running = { ...OPERATION, is: 'running', precautions: ['lookUp'], told: { is: 'nothing' }, retryUntil: 99 };
  const base = { ...fromStored({ ...STORED, standing: 'unknown' }), operation: running };

  it.each([
    [{ is: 'lookUp', unanswered: 2 }, 'send'],
    [{ is: 'rebind', until: 50, lostAnswers: 1 }, 'fetch'],
    [{ is: 'poll', job: 'unconfirmed', until: 50 }, 'poll'],
    [{ is: 'ask', about: 'rememberedId' }, 'ask'],
  ])('%o is stored as its %s, and read back whole', (step, storedAs) => {
    const record = { ...base, work: { ...PROGRESS, goal: 'create', step, stepId: 3 } };
    const stored = throughJson(record);

    expect([stored.work.step, stored.operation.lookFirst]).toEqual([storedAs, undefined]);
    expect(fromStored(stored)).toMatchObject({ work: record.work, operation: running });
  });
});

it('keeps the fields that a later version has added', () => {
  const stored = { ...STORED, standing: 'ready', later: 1, operation: { ...OPERATION, later: 2 } };

  expect(throughJson(fromStored(stored))).toMatchObject({ later: 1, operation: { later: 2 } });
});
