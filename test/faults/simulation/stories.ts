import type { Simulation } from './simulation.ts';
import { act, pause } from './world/operator.ts';
import type { Intent, Platform } from './world/platform.ts';

const INSTANCES = 2;

/** What platforms and an operator do in a seeded run. */
export async function playStories(sim: Simulation): Promise<void> {
  const { random, time, settings } = sim;
  for (const outage of settings.outages) {
    const forMs = random.span(2000, 300_000);
    const start = (): Promise<void> => (outage === 'pause' ? pause(sim, forMs) : sim.putOut(outage, forMs));
    sim.spawn(time.sleep(random.span(100, 200_000)).then(start));
  }
  await Promise.all(Array.from({ length: INSTANCES }, (_, index) => story(sim, `i${index + 1}`)));
}

/** One instance's life, mostly in order, but some steps don't wait for the one before or come from another platform. */
async function story(sim: Simulation, instance: string): Promise<void> {
  const { random, time, ledger, settings } = sim;
  const [adopter, other] = sim.platforms as [Platform, Platform];
  const bindings = [`${instance}/b1`, `${instance}/b2`];
  const older = random.chance(0.25);
  const owner = older || random.chance(0.5) ? adopter : other;
  const tags = new Map<string, string>();
  let tagged = 0;
  const newTag = (): string => `t${++tagged}${random.chance(0.1) ? '-large' : ''}`;
  const create = (key: string): Intent => {
    if (!tags.has(key) || random.chance(0.3)) tags.set(key, newTag());
    return { kind: 'create', key, tag: tags.get(key) };
  };
  const remove = (key: string): Intent => ({ kind: 'delete', key });
  const update = (): Intent => ({ kind: 'update', key: instance, tag: newTag() });

  if (older) {
    for (const key of [instance, ...random.some(bindings, 0.5)]) ledger.add(key, create(key).tag, undefined);
    if (random.chance(0.5) && (await act(sim, 'import', instance))) sim.checker.seen(instance);
  }
  const rounds = Math.min(random.pick([0, 0, 1, 3]), settings.maxRounds);
  const life = (): Intent[] => [
    ...(older && random.chance(0.5) ? [] : [create(instance)]),
    ...random.some(bindings, 0.7).map(create),
    ...random.some([update(), update()], 0.4),
    ...random.some([instance, ...bindings], 0.15).map((key): Intent => ({ kind: 'fetch', key })),
    ...random.some(bindings, 0.4).map(remove),
    ...random.some(bindings, 0.2).map(create),
    ...Array.from({ length: rounds }, () => [
      update(),
      ...bindings.map(remove),
      update(),
      ...bindings.map(create),
    ]).flat(),
    ...random.some([remove(instance)], 0.75),
  ];
  const steps = [...life(), ...(random.chance(0.35) ? life() : [])];
  if (random.chance(0.3)) steps.splice(random.between(0, 2), 0, remove(random.pick([instance, instance, ...bindings])));

  const haste = random.pick([0, 0.2, 0.6]);
  for (const step of steps) {
    // Most of what follows a failed provision would only be refused.
    const pointless = ledger.present(instance).length === 0 && (step.kind === 'update' || step.key !== instance);
    if (pointless && random.chance(0.85)) continue;
    await time.sleep(random.span(1, 60_000));
    const platform = random.chance(older ? 0.15 : 0.05) ? random.pick([adopter, other]) : owner;
    if (settings.operator && random.chance(0.3)) sim.spawn(meddle(sim, step.key));
    const done = take(sim, platform, step);
    if (random.chance(haste)) sim.spawn(done);
    else await done;
  }
}

async function take(sim: Simulation, platform: Platform, step: Intent): Promise<void> {
  if (step.kind === 'fetch') return void (await platform.send(step));
  const result = await platform.pursue(step);
  if (step.kind !== 'create' || result === 'succeeded' || result === 'refused') return;
  if (platform.profile.cleansUp && sim.random.chance(0.7)) await platform.pursue({ kind: 'delete', key: step.key });
  if (sim.random.chance(0.4)) await platform.pursue(step);
}

/** An operator who acts at any moment, whether or not it makes sense. The rules must refuse what does not. */
async function meddle(sim: Simulation, key: string): Promise<void> {
  const { random, time } = sim;
  for (let left = random.between(1, 4); left > 0; left--) {
    await time.sleep(random.span(100, 400_000));
    await act(sim, random.pick(['retry', 'retry', 'abandon', 'resolve']), key);
  }
}
