import type { Finding } from '../broker/probe.ts';
import type { PlacedRef } from '../config/secret-refs.ts';
import { FACTS_KEY } from '../store/keys.ts';
import { batchesOf } from '../support/batches.ts';
import { counted, errorName } from '../support/text.ts';
import { ownMessageOf } from '../telemetry/report-error.ts';
import type { Services } from './services.ts';

/** One line of `osb-guard check --stack`. */
export interface Check extends Finding {
  subject: string;
  /** For one that failed. */
  cure?: string;
}

const SECRETS_AT_ONCE = 25;

const ROLE =
  "Deploy again if the function's role was edited. Else look for a deny in a permissions boundary, a service control policy or a key's policy.";
const NETWORK =
  'In a VPC, the subnets need a NAT gateway, or a gateway endpoint for DynamoDB and interface endpoints for Step Functions and Secrets Manager.';

/** By an error's name and message, first match first. */
const CURES: [RegExp, string][] = [
  [
    /^KeyMismatchError/,
    'Restore the version of the secret that sealed this table, or name that secret with keyRingArn.',
  ],
  [
    /^KeyRingError|^UnknownFormatError The key ring/,
    "Restore the key ring's previous version in Secrets Manager. See docs/rotation.md.",
  ],
  [/^UnknownFormatError/, 'A later version has written it. Deploy that version again.'],
  [/^SecretError.* does not exist/, "Create it in the stack's region, or correct its name in the config and deploy."],
  [/^SecretError.*( is empty| has no key | is not text)/, "Correct the secret's value, or its key in the config."],
  [
    /^SecretError.*(may not be read|DecryptionFailure)/,
    `If a key of your own encrypts it, that must be the stack's encryptionKey. ${ROLE}`,
  ],
  [/^AccessDenied/, ROLE],
  [
    /^(ResourceNotFound|StateMachineDoesNotExist|StateMachineDeleting)/,
    'It was deleted outside the stack, or tableName is wrong. See docs/restore.md.',
  ],
];

/** Gives `work`'s words if it succeeds. Of an error that the guard did not write it gives only the name. */
export async function attempt(subject: string, work: () => Promise<string>): Promise<Check> {
  try {
    return { subject, ok: true, detail: await work() };
  } catch (error) {
    const own = ownMessageOf(error);
    const cure = CURES.find(([pattern]) => pattern.test(`${errorName(error)} ${own}`))?.[1] ?? NETWORK;
    return { subject, ok: false, detail: own ?? `AWS gave ${errorName(error)}`, cure };
  }
}

/** The table and the key ring, as this function's role sees them. Give it services that have nothing cached. */
export async function checkStorage({ table, facts, vault, clock }: Services): Promise<Check[]> {
  const probe = { pk: FACTS_KEY.pk, sk: `check/${clock.newId()}` };
  const stored = await attempt('table', async () => {
    await facts.current();
    await table.put({ ...probe, expiresAtSeconds: Math.ceil(clock.now() / 1000) + 3600 }, { version: 0 });
    await table.get([probe, FACTS_KEY]);
    await table.delete(probe);
    return 'read and written';
  });
  if (!stored.ok) return [stored];
  return [
    stored,
    await attempt(
      'key ring',
      async () => `key ${(await vault.sealingKey()).name} is current, and the ring matches the table`,
    ),
  ];
}

/** One line for each that fails, or one for all. */
export async function checkSecretRefs({ secrets }: Services, refs: PlacedRef[]): Promise<Check[]> {
  const stored = refs.filter(({ ref }) => 'secret' in ref);
  const failed: Check[] = [];
  for (const batch of batchesOf(stored, SECRETS_AT_ONCE)) {
    const checks = batch.map(async ({ path, ref }) => {
      const check = await attempt('secrets', () => secrets.read(ref).then(() => 'read'));
      return check.ok ? [] : [{ ...check, detail: `${path}: ${check.detail}` }];
    });
    failed.push(...(await Promise.all(checks)).flat());
  }
  return failed.length > 0
    ? failed
    : [{ subject: 'secrets', ok: true, detail: `${counted(stored.length, 'value')} read` }];
}
