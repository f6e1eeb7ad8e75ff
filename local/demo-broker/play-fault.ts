import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import type { Fault } from './faults.ts';
import type { Reply } from './work.ts';

/** Answers one call as its fault says, around `work`. It goes on when the caller hangs up, as a real broker does. */
export async function playFault(fault: Fault, response: ServerResponse, work: () => Reply): Promise<void> {
  if (fault.afterHangUp && !response.destroyed) await once(response, 'close');
  await fault.until;
  await pause(fault.delayMs);

  const late = fault.applyAfterMs !== undefined;
  const applies = fault.apply ?? !(fault.status || fault.drop || fault.respond);
  const reply = applies && !late ? work() : undefined;

  await fault.answerAfter;
  await pause(fault.answerAfterMs);
  if (fault.drop) response.destroy();
  else if (fault.respond) await fault.respond(response);
  else send(response, fault, reply);

  if (late) {
    await pause(fault.applyAfterMs);
    work();
  }
}

function send(response: ServerResponse, fault: Fault, reply: Reply | undefined): void {
  const status = fault.status ?? reply?.status ?? 200;
  // A scripted 500 after a bind that worked must not carry the real credentials.
  const usual = (status < 300 || status === reply?.status ? reply?.body : undefined) ?? {};
  response.statusCode = status;
  response.setHeader('content-type', fault.text === undefined ? 'application/json' : 'text/plain');
  for (const [name, value] of Object.entries(fault.headers ?? {})) response.setHeader(name, value);
  response.end(fault.text ?? JSON.stringify(fault.body === undefined ? usual : fault.body));
}

/** Does not keep the process alive, so a broker that was closed in mid-delay holds nothing up. */
async function pause(ms: number | undefined): Promise<void> {
  if (ms) await setTimeout(ms, undefined, { ref: false });
}
