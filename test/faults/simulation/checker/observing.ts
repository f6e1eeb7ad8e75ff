import { isDeepStrictEqual } from 'node:util';
import { type Call, type History, instanceOf, isBinding, keyOf, type Request, type Thing } from '../ledger.ts';
import { Checker, type Violation } from './checker.ts';
import { passesForNew } from './older.ts';

const isRelayed = (request: Request | undefined): boolean => request?.relayed !== undefined;

type Excuse = [name: string, fault: RegExp, holds: (history: History, checker: Checker) => boolean];

const wasDoubled: Excuse[2] = ({ things }, { sim }) =>
  things.length > 1 && sim.settings.traits.repeatedCreate === 'doubles';

/** What the usual checks take for faults, for an id that an observed PUT has reached. */
const EXCUSES: Excuse[] = [
  ['a PUT for what was observed', /already has #|made a second|binding without credentials/, () => true],
  ['a delete after an observed create', /repeats the delete/, () => true],
  // Its platform's one DELETE removes one copy, as it would with no guard.
  ['a duplicate that was only observed', /still has #|neither ready nor listed/, wasDoubled],
  ['an operator ended its review', /still has #|neither ready nor listed/, ({ acted }) => acted.review !== undefined],
  [
    'an observed create overtook the answer to a delete',
    /still has #/,
    ({ things, requests }) => {
      const madeAt = things.at(-1)?.madeBy?.startedAt ?? 0;
      const heardLater = ({ status, endedAt = 0 }: Request): boolean => status === 202 || endedAt >= madeAt;
      return requests.some((each) => each.kind === 'delete' && each.startedAt <= madeAt && heardLater(each));
    },
  ],
];

/**
 * For runs that switch modes. A relayed request is owed the broker's own answer, from one call, and the promises No harm
 * and Secrecy; what it leaves must be on a list. The guard's own answers and calls are judged as ever.
 */
export class ObservingChecker extends Checker {
  override violate(promise: Violation['promise'], key: string, text: string): void {
    const history = this.sim.ledger.of(key);
    const observed = history.requests.some((request) => request.kind === 'create' && isRelayed(request));
    const [name] = (observed && EXCUSES.find(([, fault, holds]) => fault.test(text) && holds(history, this))) || [];
    if (name) this.excuse(name, undefined);
    else super.violate(promise, key, text);
  }

  override called(call: Call): void {
    if (!isRelayed(call.request) || call.request?.endedAt !== undefined) super.called(call);
  }

  override deleting(thing: Thing, call: Call): Thing['removedBy'] {
    const { key, serial, madeBy } = thing;
    if (isRelayed(call.request)) {
      const adopter = this.sim.settings.platforms.find(({ adopter }) => adopter)?.name;
      const owners = [madeBy?.platform, adopter, this.sim.ledger.present(instanceOf(key)).at(-1)?.madeBy?.platform];
      if (thing.inUse && !owners.includes(call.request?.platform) && !passesForNew(this, thing))
        this.violate('No harm', key, `${key} #${serial} is in use, and another platform's DELETE was relayed`);
      return 'its platform';
    }
    const warrant = super.deleting(thing, call);
    if (warrant === 'clean-up' && isRelayed(madeBy))
      this.violate('No harm', key, `${key} #${serial} was only observed, and the guard cleaned it up`);
    return warrant;
  }

  override answered(request: Request, headers: Headers): void {
    if (request.relayed) this.answeredByBroker(request);
    else this.answeredByGuard(request, headers);
  }

  private answeredByBroker(request: Request): void {
    const { id, kind, key, relayed = [], status, body, about } = request;
    this.sim.count('observed', kind);
    if (relayed.length > 1) this.violate('Once', key, `${id} was relayed ${relayed.length} times`);
    const fault = relayFault(this, request);
    if (fault) this.violate('Truth', key, `${id} ${fault}`);
    if (about && !about.relayed)
      this.violate('Truth', key, `${id} polls the guard's operation, and went to the broker`);
    const change = about ?? request;
    if (change.kind !== 'create' || !(about ? body?.state === 'succeeded' : status === 200 || status === 201)) return;
    for (const thing of this.sim.ledger.present(key)) thing.inUse ||= thing.state === 'ready';
    if (!request.troubled) this.seen(key);
  }

  private answeredByGuard(request: Request, headers: Headers): void {
    const { id, key, about, status, troubled } = request;
    // A pause turns an observed request away, where the guard would have kept it.
    if (status === 503 && this.sim.settings.outages.includes('pause')) return;
    if (!about?.relayed) super.answered(request, headers);
    // Once its end has been heard, a later operation may take an observed one's place.
    const open = this.records.get(key)?.observed?.pending.some(({ job }) => job);
    if (about?.relayed && open && !troubled && status !== 403)
      this.violate('Truth', key, `${id} polls the broker's job, and the guard answered`);
  }

  /** What a relayed request made needs no more than a place on a list. */
  override async finish(): Promise<void> {
    const { ledger, deployment } = this.sim;
    const listed = new Set<string>();
    const states = ['creating', 'updating', 'deleting', 'failed', 'leaked', 'review'] as const;
    for (const state of states)
      for await (const resource of deployment.observer().store.inState(state)) listed.add(keyOf(resource));

    const touched = (key: string): boolean =>
      ledger.of(key).requests.some((each) => isRelayed(each) && each.kind !== 'fetch');
    const keys = [...ledger.histories.keys()].filter((key) => touched(key) || touched(instanceOf(key)));
    for (const key of keys) {
      const record = this.records.get(key);
      const shown = listed.has(key) && (record?.review !== undefined || record?.standing === 'leaked');
      const lost = shown || record?.standing === 'ready' ? undefined : ledger.present(key).find(({ madeBy }) => madeBy);
      if (!lost) continue;
      if (isBinding(key) && !isRelayed(lost.madeBy) && this.wasDeprovisioned(instanceOf(key)))
        this.excuse('a binding of a deleted instance', undefined);
      else this.violate('No leak', key, `the broker has ${key} #${lost.serial}, which is neither ready nor listed`);
    }
    for (const key of keys) ledger.of(key).things = [];
    await super.finish();
  }
}

function relayFault({ sim }: Checker, { kind, platform, relayed, status, body }: Request): string | undefined {
  const exchange = relayed?.[0]?.exchange;
  if (exchange?.kind !== 'answered')
    return status === 502 || status === 504 ? undefined : `got ${status} for no answer`;
  const adopter = sim.settings.platforms.some(({ name, adopter }) => adopter && name === platform);
  if (kind === 'create' && !adopter && exchange.status === 200 && status === 409) return undefined;
  if (status !== exchange.status) return `got ${status} for the broker's ${exchange.status}`;
  return body === undefined || isDeepStrictEqual(body, JSON.parse(exchange.body ?? ''))
    ? undefined
    : 'got another body';
}
