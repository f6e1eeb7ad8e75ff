/** What a daily schedule sends to a function in a VPC. It does nothing, but Lambda counts the function as in use. */
export const KEEP_ACTIVE = { keepActive: true } as const;

export type KeepActive = typeof KEEP_ACTIVE;
