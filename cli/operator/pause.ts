import * as actions from '../../operator/actions.ts';
import { openRecords } from '../../operator/records.ts';
import { json, print } from '../output.ts';
import { oneLine } from '../terminal.ts';
import { counted } from '../words.ts';
import { type CommonOptions, operatorOf, withGuard } from './connection.ts';
import { pauseWords } from './pause-view.ts';

interface PauseOptions extends CommonOptions {
  broker: string;
  reason?: string;
}

export function pause(options: PauseOptions): Promise<void> {
  const { broker } = options;
  return withGuard(options, async (connection) => {
    const { services } = connection;
    const earlier = await actions.pause(await operatorOf(connection, options.reason), broker);
    const now = services.clock.now();
    const callsInFlight = (await openRecords(services, broker)).filter(({ call }) => call && now < call.until).length;
    if (options.json) return print([json({ broker, paused: true, wasPaused: earlier !== undefined, callsInFlight })]);
    print([
      oneLine(
        earlier ? `Broker ${broker} was paused already, ${pauseWords(earlier, now)}` : `Paused broker ${broker}.`,
      ),
      'It gets no new create, update or delete. Operations wait, and fail once their retryFor is over.',
      ...(callsInFlight > 0 ? [`Still in flight: ${counted(callsInFlight, 'call')}.`] : []),
    ]);
  });
}

export function resume(options: PauseOptions): Promise<void> {
  const { broker } = options;
  return withGuard(options, async (connection) => {
    const { wasPaused, woken } = await actions.resume(await operatorOf(connection, options.reason), broker);
    if (options.json) return print([json({ broker, paused: false, wasPaused, woken })]);
    const lifted = wasPaused ? `Resumed broker ${broker}.` : `Broker ${broker} was not paused.`;
    print([woken > 0 ? `${lifted} Ended the wait of ${counted(woken, 'resource')}.` : lifted]);
  });
}
