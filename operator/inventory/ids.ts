import { idFault } from '../../functions/osb/ids.ts';
import { clip } from '../../functions/support/text.ts';

const GUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/i;
/** What `jq`, `kubectl`, `cf` and spreadsheets print where they have no id. */
const NO_VALUE = /^(?:null|nil|none|undefined|nan|na|true|false|failed|ok|total|[-\u2013\u2014?]+|<.*>|#\w+[!?])$/i;

export const hasGuid = (text: string): boolean => GUID.test(text);

/** Why a text is no id that a platform gave a broker, if it is none. */
export function listedIdFault(id: string): string | undefined {
  // What follows in an address may be a password.
  const quoted = (): string => `"${clip(id.replace(/:\/\/.*/s, '://…'), 80)}"`;
  const fault = idFault(id);
  if (fault) return `${quoted()} is no id: an id ${fault}`;
  if (id.includes('\ufffd')) return `${quoted()} is not UTF-8. Save the file as UTF-8`;
  if (NO_VALUE.test(id)) return `${quoted()} is no id, but what a tool prints where it has none`;
  if (/^\d[.,]\d+E\+\d+$/.test(id)) return `${quoted()} is an id that a spreadsheet has rounded. Format it as text`;
  return undefined;
}
