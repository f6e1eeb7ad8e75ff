import semver from 'semver';
import { digitsOf, isObject, type Json, type JsonObject, objectOf, textOf } from '../../functions/support/json.ts';
import { clip } from '../../functions/support/text.ts';
import { isGiven, jsonLength, lengthOf, tooLong } from './ruby.ts';
import { schemaFaults } from './schema-faults.ts';

export type Refuser = 'cloud-foundry' | 'service-catalog';

export interface CatalogFault {
  path: string;
  fault: string;
  platform: Refuser;
}

type Report = (path: string, fault: string, platform?: Refuser) => void;

const MAX_DESCRIPTION = 10_000;
const MAX_TAGS = 2048;
const MAX_MAINTENANCE_INFO = 2000;
const MAX_KUBERNETES_LABEL = 63;
const REQUIRES = ['syslog_drain', 'route_forwarding', 'volume_mount'];
const SERVICE_FLAGS = [
  'bindable',
  'plan_updateable',
  'instances_retrievable',
  'bindings_retrievable',
  'allow_context_updates',
];
const PLAN_FLAGS = ['free', 'bindable', 'plan_updateable'];

/** Everything for which a platform would refuse the whole catalog. */
export function catalogFaults(services: JsonObject[]): CatalogFault[] {
  const faults: CatalogFault[] = [];
  const report: Report = (path, fault, platform = 'cloud-foundry') => faults.push({ path, fault, platform });
  const [serviceId, serviceName, planId, clientId] = [unique(report), unique(report), unique(report), unique(report)];
  if (services.length === 0) report('services', 'is empty');

  for (const [index, service] of services.entries()) {
    const path = `services[${index}]`;
    checkService(service, path, report);
    serviceId(service.id, `${path}.id`);
    serviceName(service.name, `${path}.name`);
    clientId(objectOf(service.dashboard_client).id, `${path}.dashboard_client.id`);
    const plans = Array.isArray(service.plans) ? service.plans : [];
    if (plans.length === 0) report(`${path}.plans`, 'must list at least one plan');
    const planName = unique(report);
    for (const [number, plan] of plans.entries()) {
      const planPath = `${path}.plans[${number}]`;
      if (!isObject(plan)) {
        report(planPath, 'is not an object');
        continue;
      }
      checkPlan(plan, planPath, report);
      planId(plan.id, `${planPath}.id`);
      planName(plan.name, `${planPath}.name`);
    }
  }
  return faults;
}

function checkService(service: JsonObject, path: string, report: Report): void {
  checkNames(service, path, report);
  if (isAbsent(service.bindable)) report(`${path}.bindable`, 'is missing');
  checkFlags(service, SERVICE_FLAGS, path, report);
  checkFlags(objectIn(service, 'metadata', path, report) ?? {}, ['shareable'], `${path}.metadata`, report);
  const client = objectIn(service, 'dashboard_client', path, report);
  if (client) checkTexts(client, ['id', 'secret', 'redirect_uri'], `${path}.dashboard_client`, report);
  const tags = lengthOf(textsIn(service.tags, `${path}.tags`, report).join(''));
  if (tags > MAX_TAGS) report(`${path}.tags`, tooLong(tags, MAX_TAGS));
  for (const [index, value] of textsIn(service.requires, `${path}.requires`, report).entries()) {
    if (!REQUIRES.includes(value))
      report(`${path}.requires[${index}]`, `"${clip(value, 80)}" is none of ${REQUIRES.join(', ')}`);
  }
}

function checkPlan(plan: JsonObject, path: string, report: Report): void {
  checkNames(plan, path, report);
  checkFlags(plan, PLAN_FLAGS, path, report);
  objectIn(plan, 'metadata', path, report);
  const maintenance = objectIn(plan, 'maintenance_info', path, report);
  if (maintenance) checkMaintenance(maintenance, `${path}.maintenance_info`, report);
  const duration = plan.maximum_polling_duration;
  if (isGiven(duration) && !/^-?\d+$/.test(digitsOf(duration) ?? ''))
    report(`${path}.maximum_polling_duration`, 'must be a whole number of seconds');
  for (const [where, fault] of schemaFaults(plan.schemas)) report(`${path}.schemas${where}`, fault);
}

function checkMaintenance(maintenance: JsonObject, path: string, report: Report): void {
  const { version, description, ...others } = maintenance;
  if (!isSemver(version)) report(`${path}.version`, 'must be a semantic version, such as "1.2.0"');
  if (typeof (description ?? '') !== 'string') report(`${path}.description`, 'must be a string');
  for (const key of Object.keys(others)) report(`${path}.${clip(key, 80)}`, 'is neither "version" nor "description"');
  const length = jsonLength(maintenance);
  if (length > MAX_MAINTENANCE_INFO) report(path, `as JSON ${tooLong(length, MAX_MAINTENANCE_INFO)}`);
}

function checkNames(entry: JsonObject, path: string, report: Report): void {
  checkTexts(entry, ['id', 'name', 'description'], path, report);
  for (const [field, limit, platform] of [
    ['id', MAX_KUBERNETES_LABEL, 'service-catalog'],
    ['name', MAX_KUBERNETES_LABEL, 'service-catalog'],
    ['description', MAX_DESCRIPTION, 'cloud-foundry'],
  ] as const) {
    const length = lengthOf(textOf(entry[field]) ?? '');
    if (length > limit) report(`${path}.${field}`, tooLong(length, limit), platform);
  }
}

function checkTexts(entry: JsonObject, fields: string[], path: string, report: Report): void {
  for (const field of fields) {
    const value = entry[field] ?? '';
    if (typeof value !== 'string') report(`${path}.${field}`, 'must be a string');
    else if (value.trim() === '') report(`${path}.${field}`, 'is missing');
  }
}

function checkFlags(entry: JsonObject, fields: string[], path: string, report: Report): void {
  for (const field of fields)
    if (typeof (entry[field] ?? false) !== 'boolean') report(`${path}.${field}`, 'must be true or false');
}

function objectIn(entry: JsonObject, field: string, path: string, report: Report): JsonObject | undefined {
  const value = entry[field];
  if (isObject(value)) return value;
  if (isGiven(value)) report(`${path}.${field}`, 'is not an object');
  return undefined;
}

/** The field may be left out, but may not be null. */
function textsIn(value: Json | undefined, path: string, report: Report): string[] {
  if (Array.isArray(value) && value.every((each) => typeof each === 'string')) return value;
  if (value !== undefined) report(path, 'must be a list of strings');
  return [];
}

function unique(report: Report): (value: Json | undefined, path: string) => void {
  const seen = new Map<string, string>();
  return (value, path) => {
    const text = textOf(value);
    if (text === undefined) return;
    if (seen.has(text)) report(path, `"${clip(text, 80)}" is a duplicate of ${seen.get(text)}`);
    else seen.set(text, path);
  };
}

/** The library also takes "v1.2.0" and white space, which the standard does not. */
function isSemver(value: Json | undefined): boolean {
  return typeof value === 'string' && /^\d\S*$/.test(value) && semver.valid(value) !== null;
}

const isAbsent = (value: Json | undefined): boolean => value === undefined || value === null;
