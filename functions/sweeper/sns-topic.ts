import { PublishCommand, type SNSClient } from '@aws-sdk/client-sns';
import { clip } from '../support/text.ts';
import type { Message, Topic } from './messages.ts';

/** Amazon Q Developer takes 8,000 characters. */
const CHAT_BYTES = 7900;

/** E-mail gets plain text. HTTPS subscribers get JSON, since the relay to Slack and Teams drops anything else. */
export function snsTopic(client: SNSClient, TopicArn: string, flags: string[]): Topic {
  return {
    flags,
    async publish(message) {
      const Message = JSON.stringify({ default: message.text, https: JSON.stringify(forChat(message)) });
      await client.send(new PublishCommand({ TopicArn, Subject: message.subject, Message, MessageStructure: 'json' }));
    },
  };
}

/** In a code block and without `<` or a backtick, so that an instance's name can't become a link or a mention. */
function forChat({ subject, text }: Message): object {
  const description = `\`\`\`\n${clip(text.replace(/[`<]/g, '?'), CHAT_BYTES)}\n\`\`\``;
  return { version: '1.0', source: 'custom', content: { textType: 'client-markdown', title: subject, description } };
}
