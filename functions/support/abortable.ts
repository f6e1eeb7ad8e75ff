import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { SFNClient } from '@aws-sdk/client-sfn';

/** Ties a command to a signal, and gives it back to be sent. */
type Abortable = <Command extends { input: object }>(command: Command, signal: AbortSignal | undefined) => Command;

/**
 * Lets a client's calls be aborted. The SDK's own way, an option to `send`, makes it throw away its cached chain of
 * middleware at each call. So the signal is handed to the HTTP handler by the last link of that chain.
 */
export function abortableCalls(client: DynamoDBClient | SFNClient): Abortable {
  const { middlewareStack, config } = client as DynamoDBClient;
  const signals = new WeakMap<object, AbortSignal>();
  middlewareStack.add(
    (next) => (args) => {
      const abortSignal = signals.get(args.input);
      return abortSignal ? config.requestHandler.handle(args.request, { abortSignal }) : next(args);
    },
    { step: 'deserialize', priority: 'low' },
  );
  return (command, signal) => {
    if (signal) signals.set(command.input, signal);
    return command;
  };
}
