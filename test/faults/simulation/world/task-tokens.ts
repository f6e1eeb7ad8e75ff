import type { Time } from './time.ts';

const TIMEOUT = Object.assign(new Error('Nobody used the token.'), { name: 'States.Timeout' });

/** The interpreter would time a wait on the real clock. */
export function withoutRealTimeouts(asl: string): string {
  return asl.replaceAll(/"TimeoutSecondsPath": *"[^"]*"/g, '"TimeoutSeconds": 86400');
}

/** `lambda:invoke.waitForTaskToken` in virtual time. */
export class TaskTokens {
  private readonly waits = new Map<string, () => void>();
  private issued = 0;

  constructor(private readonly time: Time) {}

  /** Ends once the token is used, `invoke` fails or the time is up. */
  wait(seconds: number, invoke: (token: string) => Promise<unknown>): Promise<void> {
    const token = `token-${++this.issued}`;
    return new Promise<void>((resolve, reject) => {
      const cancel = this.time.after(seconds * 1000, () => end(TIMEOUT));
      const end = (error?: Error): void => {
        cancel();
        this.waits.delete(token);
        if (error) reject(error);
        else resolve();
      };
      this.waits.set(token, end);
      invoke(token).catch(end);
    });
  }

  /** Gives false if nothing waits on it. */
  use(token: string): boolean {
    const end = this.waits.get(token);
    end?.();
    return end !== undefined;
  }
}
