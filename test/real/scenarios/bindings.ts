import type { Scenario } from '../scenario.ts';
import { applied, BUSY, meets, NOT_NOW, OWN_ERROR, RESET, SHORT_RETRIES, takes, waitsOut } from './faults.ts';

export const BINDINGS: Scenario[] = [
  { name: 'bind: reset', script: meets('bind', RESET) },
  { name: 'bind: made, and reset', script: meets('bind', applied(RESET)) },
  { name: 'bind: takes 55 s', script: meets('bind', takes(55)) },
  // The controller alone times out and unbinds. After the guard's 429 the binding stays, and is listed after `retryFor`.
  { name: 'bind: takes 70 s', config: SHORT_RETRIES, direct: ['unmet'], script: meets('bind', takes(70)) },
  {
    name: 'bind: takes 70 s, and the user deletes the failed binding',
    async script(play) {
      await play.provision();
      play.relay.next('bind', takes(70));
      await play.bindInVain();
      await play.unbind();
    },
  },
  { name: 'bind: 429', direct: ['unmet'], script: meets('bind', BUSY) },
  { name: 'bind: half made, and 500', direct: ['unmet'], script: meets('bind', applied(OWN_ERROR)) },
  {
    name: 'bind: made in spite of its 429, at a broker that says 409 to a repeat',
    broker: { repeatedPut: 409 },
    direct: ['left', 'unmet'],
    script: meets('bind', applied(BUSY)),
  },
  {
    name: 'bind: lands 5 s after its 504',
    direct: ['left', 'unmet'],
    script: meets('bind', { status: 504, applyAfterMs: 5000 }),
  },
  { name: 'bind: a short outage', script: waitsOut('duringOutage', 5, 'bind') },
  { name: 'bind: an outage of 45 s', script: waitsOut('duringOutage', 45, 'bind') },
  { name: 'bind: a short pause', script: waitsOut('duringPause', 5, 'bind') },
  {
    name: 'bind: an outage that outlasts the request',
    exception: {
      // A stray copy of the request may still make the binding, which then goes with its failed object.
      findings: ['unmet', 'left'],
      why: 'The controller repeats a bind only after a broken connection, and the guard has to answer.',
    },
    script: waitsOut('duringOutage', 65, 'bind'),
  },
  { name: 'unbind: 500, 429, then 422', script: meets('unbind', OWN_ERROR, BUSY, NOT_NOW) },
  { name: 'unbind: done, and reset', script: meets('unbind', applied(RESET)) },
  { name: 'unbind: an outage that outlasts the request', script: waitsOut('duringOutage', 65, 'unbind') },
];
