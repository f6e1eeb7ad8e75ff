import { ManagedPolicy, type PolicyStatement, type Role } from 'aws-cdk-lib/aws-iam';
import { allow } from './permissions.ts';

/** A role's own policy holds 10,240 characters, and the rest of its rights need some. */
const INLINE_CHARACTERS = 3000;
/** Of a managed policy's 6,144. A role takes ten. */
const POLICY_CHARACTERS = 5900;
const MAX_POLICIES = 10;
/** No partition, region or account is longer. */
const TOKEN = { pattern: /\$\{Token\[[^\]]*\]\}/g, length: 14 };

/** The CDK would spread a fleet's secrets over policies by itself, but so loosely that it needs more than a role takes. */
export function grantSecrets(role: Role, arns: string[]): void {
  const read = (some: string[]): PolicyStatement => allow(['secretsmanager:GetSecretValue'], some);
  if (arns.length === 0) return;
  if (lengthOf(arns) <= INLINE_CHARACTERS) return void role.addToPolicy(read(arns));

  const groups: string[][] = [];
  for (const arn of arns) {
    const last = groups.at(-1);
    if (last && lengthOf([...last, arn]) <= POLICY_CHARACTERS) last.push(arn);
    else groups.push([arn]);
  }
  if (groups.length > MAX_POLICIES)
    throw new Error(
      `The config names ${arns.length} secrets, which is more than one role can be granted. Keep several values in one secret, each under a "key".`,
    );
  for (const [index, group] of groups.entries()) {
    const policy = new ManagedPolicy(role, `Secrets${index + 1}`, { roles: [role], statements: [read(group)] });
    // In an upgrade the role's own policy may give these up, and must not do so first.
    role.node.tryFindChild('DefaultPolicy')?.node.addDependency(policy);
  }
}

function lengthOf(arns: string[]): number {
  return JSON.stringify(arns).replace(TOKEN.pattern, ' '.repeat(TOKEN.length)).length;
}
