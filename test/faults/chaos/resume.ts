import { setTimeout } from 'node:timers/promises';
import type { DemoBroker } from '../../../local/demo-broker/demo-broker.ts';
import { RESUME_LIMIT_MS } from './faults.ts';
import type { GuardProcess } from './guard-process.ts';
import type { Judge } from './judge.ts';

/** For each piece of work that a guard which has just started inherited: how long until its next broker call or its end. */
export async function timesToResume(guard: GuardProcess, broker: DemoBroker, judge: Judge) {
  const since = Date.now();
  const records = await Promise.all((await guard.due()).map((resource) => guard.record(resource)));
  // A create that waits for its platform to hear of it has nothing to do until that platform comes back.
  const inherited = records.flatMap((record) =>
    record?.work && record.work.step !== 'awaitClaim' && (record.operation?.startedAt ?? 0) < since ? [record] : [],
  );
  return Promise.all(
    inherited.map(async (record) => {
      for (;;) {
        const call = broker.calls('any', record).find(({ startedAt }) => startedAt >= since);
        const tookMs = (call?.startedAt ?? Date.now()) - since;
        if (call || tookMs > 4 * RESUME_LIMIT_MS || !(await guard.record(record))?.work) {
          if (tookMs > RESUME_LIMIT_MS) judge.report('slowToResume', record);
          return tookMs;
        }
        await setTimeout(1000);
      }
    }),
  );
}
