import type { Play } from '../scenario.ts';
import { act } from '../world/operator.ts';
import { restore, turnToNewName } from '../world/upheavals.ts';
import { create, type Rule, remove } from './rule.ts';

// The rules by which the guard tells its own from what may be older. The broker answers 500 to a PUT for what it has.

const traits = { repeatedCreate: 'error' } as const;

const fetchThenPut: Play = async (sim, platform) => {
  sim.ledger.add('i', 'made', undefined);
  await platform.send({ kind: 'fetch', key: 'i' });
  await sim.time.sleep(120_000);
  await platform.pursue(create('i'));
};

export const ORIGIN_RULES: Rule[] = [
  {
    name: 'the look-up before a provision',
    cut: ['lifecycle/origin.ts', 'mayMeetOlder && mayFetch', 'bind && mayMeetOlder && mayFetch'],
    breaks: 'No harm',
    stage: { traits: { ...traits, retrievable: true } },
    async play(sim, platform) {
      sim.ledger.add('i', 'made', undefined);
      await platform.pursue(create('i'));
    },
  },
  {
    name: 'a binding under an older instance may be older too',
    cut: ['lifecycle/origin.ts', '!remembered && record.bindingId !== undefined', 'false'],
    breaks: 'No harm',
    stage: { traits },
    async play(sim, platform) {
      for (const key of ['i', 'i/b']) sim.ledger.add(key, 'made', undefined);
      await act(sim, 'import', 'i');
      await platform.pursue(create('i/b'));
    },
  },
  {
    name: 'any 200 is evidence',
    cut: [
      'lifecycle/admission/shown.ts',
      "addEvidence(record ?? blank(record, resource, platform), 'brokerShowedIt')",
      'record ?? blank(record, resource, platform)',
    ],
    breaks: 'No harm',
    stage: { traits },
    play: fetchThenPut,
  },
  {
    name: 'evidence outlives its record',
    cut: ['lifecycle/goals/expiry.ts', '!outlivesRecord(record)', 'true'],
    breaks: 'No harm',
    stage: { traits, policy: { keepForMs: 60_000 } },
    play: fetchThenPut,
  },
  {
    name: 'an id that is known under another name may be older',
    cut: ['lifecycle/origin.ts', 'mayHold(other)', 'false'],
    breaks: 'No harm',
    stage: { traits },
    async play(sim, platform) {
      await platform.pursue(create('i'));
      await turnToNewName(sim, 'rename');
      await platform.pursue(create('i'));
    },
  },
  {
    name: 'an id has one owner under all names',
    cut: ['lifecycle/admission/access.ts', 'ownerUnderOtherNames(namesakes, caller)', 'undefined'],
    breaks: 'No harm',
    stage: { traits },
    async play(sim, adopter, owner) {
      await owner.pursue(create('i'));
      await turnToNewName(sim, 'secondName');
      await adopter.pursue(remove('i'));
    },
  },
  {
    name: 'an inventory overrides the record',
    cut: ['lifecycle/interventions/import.ts', "effect === 'adopt'", 'false'],
    breaks: 'No harm',
    stage: { traits, upheaval: 'restore', policy: { retryForMs: 3_600_000 } },
    async play(sim, platform) {
      await platform.pursue(create('i'));
      sim.script.mishaps = { DELETE: ['slow'] };
      const deleting = platform.pursue(remove('i'));
      while (!sim.checker.records.get('i')?.call) await sim.time.sleep(10);
      const madeAgain = deleting.then(() => sim.time.sleep(1000)).then(() => platform.pursue(create('i', 'again')));
      await restore(sim, madeAgain);
    },
  },
  {
    name: 'a restored table starts paused',
    cut: ['store/table-facts.ts', 'this.pauseRestored(name)', 'undefined'],
    breaks: 'No harm',
    stage: { traits, upheaval: 'restore' },
    async play(sim, platform) {
      await platform.pursue(create('other'));
      const creating = sim.time.sleep(1000).then(() => platform.pursue(create('i')));
      sim.spawn(creating.then(() => sim.time.sleep(1000)).then(() => platform.pursue(create('i'))));
      await restore(sim, creating);
    },
  },
  {
    name: 'a restored table no longer knows all bindings',
    cut: ['store/table-facts.ts', 'facts.generation + 1', 'facts.generation'],
    breaks: 'No harm',
    stage: { traits, upheaval: 'restore' },
    async play(sim, platform) {
      await platform.pursue(create('i'));
      const binding = sim.time.sleep(1000).then(() => platform.pursue(create('i/b')));
      await restore(sim, binding);
      await platform.pursue(create('i/b'));
    },
  },
];
