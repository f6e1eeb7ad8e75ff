/** What tells one platform from another. These are models: no code of the platforms runs here. */
export interface Profile {
  name: string;
  /** How long it waits for an answer. Absent: for ever. */
  waitsMs?: number;
  /** What the docs tell its operator to set. */
  answerWithinMs: number;
  apiVersion: string;
  /** When a bind or an unbind carries `accepts_incomplete`. */
  asyncBinds: 'always' | 'ifRetrievable' | 'never';
  /** A poll with such a status fails the operation. After any other error it polls again. */
  isFatalPoll(status: number): boolean;
  /** When it sends a DELETE of its own for a create. An error is a 5xx or a timeout. */
  cleansUpAfter: ('error' | 'failed')[];
  /** Laid over each request's body. */
  body?: Record<string, unknown>;
  ignoresCleanUpResult?: boolean;
  newRequestIdentities?: boolean;
  /** It keeps no `operation`, and repeats its PUT or DELETE before every poll. So it also gets credentials. */
  repeatsBeforePolls?: boolean;
  /** A stale cache makes it send each PUT and DELETE twice. */
  sendsTwice?: boolean;
  /** It repeats a provision after 409 or 422, and after its own clean-up, under the same id. */
  retriesProvisions?: boolean;
  /** A PATCH has `plan_id` only if the plan changes. */
  omitsUnchangedPlan?: boolean;
  /** It pastes `operation` into a provision's polls unencoded, and leaves it empty in the others. */
  manglesOperation?: boolean;
  goneIsError?: boolean;
}

export const CLOUD_FOUNDRY: Profile = {
  name: 'Cloud Foundry',
  waitsMs: 60_000,
  answerWithinMs: 50_000,
  apiVersion: '2.15',
  asyncBinds: 'always',
  isFatalPoll: (status) => status === 400,
  cleansUpAfter: ['error'],
  ignoresCleanUpResult: true,
  newRequestIdentities: true,
};

export const KORIFI: Profile = {
  name: 'Korifi',
  answerWithinMs: 50_000,
  apiVersion: '2.17',
  asyncBinds: 'always',
  isFatalPoll: () => false,
  cleansUpAfter: [],
  body: { parameters: null },
  repeatsBeforePolls: true,
};

export const SERVICE_CATALOG: Profile = {
  name: 'service-catalog',
  waitsMs: 60_000,
  answerWithinMs: 50_000,
  apiVersion: '2.14',
  asyncBinds: 'never',
  isFatalPoll: (status) => status === 400,
  cleansUpAfter: ['error', 'failed'],
  body: { context: { platform: 'kubernetes', namespace: 'shop' } },
  sendsTwice: true,
  retriesProvisions: true,
  omitsUnchangedPlan: true,
};

export const SERVICE_MANAGER: Profile = {
  name: 'Service Manager',
  waitsMs: 10_000,
  answerWithinMs: 8000,
  apiVersion: '2.13',
  asyncBinds: 'ifRetrievable',
  isFatalPoll: (status) => [400, 410, 422, 429, 500].includes(status),
  cleansUpAfter: ['error', 'failed'],
  body: { organization_guid: '-', space_guid: '-' },
};

export const EDEN: Profile = {
  name: 'eden',
  answerWithinMs: 50_000,
  apiVersion: '2.13',
  asyncBinds: 'never',
  isFatalPoll: () => true,
  cleansUpAfter: [],
  manglesOperation: true,
  goneIsError: true,
};

export const PROFILES = [CLOUD_FOUNDRY, KORIFI, SERVICE_CATALOG, SERVICE_MANAGER, EDEN];
