import type { Services } from '../../functions/shared/services.ts';
import * as actions from '../../operator/actions.ts';
import type { Operator } from '../../operator/operator.ts';
import { openRecords } from '../../operator/records.ts';
import { CommandError } from '../errors.ts';
import { json, print } from '../output.ts';
import { oneLine } from '../terminal.ts';
import { counted } from '../words.ts';
import { type CommonOptions, operatorOf, withGuard } from './connection.ts';
import { pauseWords } from './pause-view.ts';

interface PauseOptions extends CommonOptions {
  all?: boolean;
  reason?: string;
}

interface Result {
  fields: object;
  lines: string[];
}

export function pause(options: PauseOptions): Promise<void> {
  return forBrokers(options, async (operator, brokers) => {
    const earlier = [];
    for (const broker of brokers) earlier.push(await actions.pause(operator, broker));
    const now = operator.services.clock.now();
    const calling = (await openRecords(operator.services, options.broker)).filter(
      ({ call }) => call && now < call.until,
    );
    return earlier.map((was, index) => {
      const broker = brokers[index];
      const callsInFlight = calling.filter((record) => record.broker === broker).length;
      const lines = [
        oneLine(was ? `Broker ${broker} was paused already, ${pauseWords(was, now)}` : `Paused broker ${broker}.`),
        options.all
          ? []
          : 'It gets no new create, update or delete. Operations wait, and fail once their retryFor is over.',
        callsInFlight > 0 ? `Still in flight: ${counted(callsInFlight, 'call')}.` : [],
      ];
      return { fields: { broker, paused: true, wasPaused: was !== undefined, callsInFlight }, lines: lines.flat() };
    });
  });
}

export function resume(options: PauseOptions): Promise<void> {
  return forBrokers(options, async (operator, brokers) => {
    const results: Result[] = [];
    for (const broker of brokers) {
      const { wasPaused, woken } = await actions.resume(operator, broker);
      const lifted = wasPaused ? `Resumed broker ${broker}.` : `Broker ${broker} was not paused.`;
      const line = woken > 0 ? `${lifted} Ended the wait of ${counted(woken, 'resource')}.` : lifted;
      results.push({ fields: { broker, paused: false, wasPaused, woken }, lines: [line] });
    }
    return results;
  });
}

async function forBrokers(
  options: PauseOptions,
  run: (operator: Operator, brokers: string[]) => Promise<Result[]>,
): Promise<void> {
  const { broker, all } = options;
  if (broker === undefined && !all) throw new CommandError('usage', 'Give --broker NAME, or --all.');
  const brokersOf = ({ config }: Services): string[] =>
    broker === undefined ? config.brokers.map(({ name }) => name) : [broker];
  await withGuard(options, async (connection) => {
    const results = await run(await operatorOf(connection, options.reason), brokersOf(connection.services));
    const fields = results.map((result) => result.fields);
    print(options.json ? [json(all ? fields : fields[0])] : results.flatMap(({ lines }) => lines));
  });
}
