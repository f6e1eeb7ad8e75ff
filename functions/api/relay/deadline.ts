import { policyFor } from '../../config/config.ts';
import type { PlatformRequest } from '../requests/request.ts';

/** When to hang up on a relayed call. The deployed api lives past `answerWithin` only for a broker that is observed. */
export function relayDeadline({ broker, platform, receivedAt }: PlatformRequest, now: number, planId?: string): number {
  const timeoutAt = now + policyFor(broker, planId).callTimeoutMs;
  return broker.mode === 'observe' ? timeoutAt : Math.min(timeoutAt, receivedAt + platform.answerWithinMs);
}
