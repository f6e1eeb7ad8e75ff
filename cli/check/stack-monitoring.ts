import { paginateListSubscriptionsByTopic, SNSClient } from '@aws-sdk/client-sns';
import type { Check } from '../../functions/shared/self-check.ts';
import { lastSeenAt } from '../operator/stack-metrics.ts';
import { PATIENT } from '../operator/target.ts';
import { counted, relative } from '../words.ts';

/** It runs each minute, and CloudWatch takes a few more to show that. */
const SWEPT_WITHIN_MS = 5 * 60_000;

/** Through the metric on which its alarm depends, so this also shows that metrics arrive. */
export async function checkSweeper(deployment: string): Promise<Check> {
  const now = Date.now();
  const at = await lastSeenAt('Sweeps', deployment, now - 86_400_000);
  const detail =
    at === undefined ? 'no sweep has finished in the last day' : `the last sweep finished ${relative(at, now)}`;
  if (at !== undefined && now - at <= SWEPT_WITHIN_MS) return { subject: 'sweeper', ok: true, detail };
  const cure =
    "Right after a first deployment, wait five minutes. Else see that its schedule is enabled, and read the sweeper's log.";
  return { subject: 'sweeper', ok: false, detail, cure };
}

export async function checkSubscribers(TopicArn: string): Promise<Check> {
  let [confirmed, pending] = [0, 0];
  const client = new SNSClient(PATIENT);
  for await (const { Subscriptions = [] } of paginateListSubscriptionsByTopic({ client }, { TopicArn })) {
    confirmed += Subscriptions.filter(({ SubscriptionArn }) => SubscriptionArn?.startsWith('arn:')).length;
    pending += Subscriptions.filter(({ SubscriptionArn }) => SubscriptionArn === 'PendingConfirmation').length;
  }
  const subject = 'alarms';
  if (confirmed > 0) return { subject, ok: true, detail: `they go to ${counted(confirmed, 'subscriber')}` };
  return pending > 0
    ? {
        subject,
        ok: false,
        detail: 'no subscription is confirmed',
        cure: 'Follow the link in the e-mail from AWS Notifications.',
      }
    : {
        subject,
        ok: false,
        detail: 'nobody is subscribed',
        cure: `Deploy with alarmEmail, or subscribe to ${TopicArn}.`,
      };
}
