import { LIMITS } from '../../config/limits.ts';
import type { ResourceRecord, Sealed } from '../../lifecycle/index.ts';
import { overlay } from '../../osb/envelope.ts';
import type { ResourceId } from '../../osb/terms.ts';
import { resourceKey } from '../../store/keys.ts';
import type { Vault } from '../../store/vault.ts';
import { type JsonObject, parseObject } from '../../support/json.ts';

/** Opens replies, and lays each over those before it. */
export async function openReplies(
  vault: Vault,
  resource: ResourceId,
  replies: (Sealed | undefined)[],
): Promise<JsonObject> {
  const texts = await Promise.all(replies.map((reply) => vault.openText(resourceKey(resource), reply)));
  return texts.reduce<JsonObject>(
    (merged, text) => (text ? overlay(merged, parseObject(text, LIMITS.replyDepth) ?? {}) : merged),
    {},
  );
}

/** What the broker last said of a resource that the guard has a create of. */
export function storedReply(vault: Vault, record: ResourceRecord): Promise<JsonObject> {
  return openReplies(vault, record, [record.creation?.reply, record.creation?.updateReply]);
}
