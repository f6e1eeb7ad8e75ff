import type { ResourceId } from '../lifecycle/index.ts';
import { shellWord } from '../support/text.ts';

/** A command that names exactly this resource, ready to paste. */
export function commandLine(name: string, resource: ResourceId, more: string[]): string {
  const id = resource.bindingId ?? resource.instanceId;
  const flags = [...flagsOf(resource), ...more];
  return ['osb-guard', name, ...(id.startsWith('-') ? [...flags, '--', id] : [id, ...flags])].map(shellWord).join(' ');
}

export function flagsOf({ broker, instanceId, bindingId }: ResourceId): string[] {
  return ['--broker', broker, ...(bindingId === undefined ? [] : ['--instance', instanceId])];
}

export function nameOf({ instanceId, bindingId }: ResourceId): string {
  return bindingId === undefined ? `instance ${instanceId}` : `binding ${bindingId} of instance ${instanceId}`;
}
