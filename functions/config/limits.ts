const KiB = 1024;

export const LIMITS = {
  requestBytes: 256 * KiB,
  requestDepth: 64,
  idBytes: 255,
  replyBytes: 256 * KiB,
  /** In base64, it must fit Lambda's answer of 6 MB. */
  relayedReplyBytes: 4 * KiB * KiB,
  replyDepth: 512,
  /** Of a broker's description, as a platform gets it. */
  textCharacters: 8000,
  catalogBytes: 5 * KiB * KiB,
  /** The longest wait for a poll, a fetch or the catalog. */
  readTimeoutMs: 30_000,
} as const;
