import { clip } from '../../functions/support/text.ts';
import type { Entry, Parsed } from './import-entry.ts';

const HEADER = /^(?:(?:service|instance|external|broker|spec|osb|cf)s?[ _.-]?)*(?:id|guid|uuid|instance)s?:?$/i;
/** Comments, a Markdown fence, a spreadsheet's note of its separator, and the rule and footer of a SQL client. */
const NO_DATA = /^(?:#.*|```\w*|sep=.?|[-+=]{3,}|\(\d+ rows?\))$/;
const QUOTED = /^(?:"([^"]*)"|'([^']*)'|`([^`]*)`|\u201c([^\u201d]*)\u201d|\u2018([^\u2019]*)\u2019)$/;
const PADDING = /[\s\p{Cf},;|]/u;

/** One id a line, as people type, paste and export them. */
export function readIdLines(text: string): Parsed {
  const entries: Entry[] = [];
  const warnings: string[] = [];
  let header: string | undefined;
  for (const [index, line] of text.split(/\r\n|\r|\n/).entries()) {
    const where = `line ${index + 1}`;
    const cell = unpadded(line);
    const quoted = QUOTED.exec(cell)
      ?.slice(1)
      .find((inside) => inside !== undefined);
    const value = quoted?.trim() ?? cell;
    // A header comes again where two exports were joined.
    if (value === '' || value === header || (quoted === undefined && NO_DATA.test(cell))) continue;
    if (entries.length === 0 && header === undefined && HEADER.test(value)) {
      header = value;
      warnings.push(`Took ${where}, "${value}", for a header.`);
    } else if (quoted === undefined && /[\s\p{Cf},;|"'`\u2018\u2019\u201c\u201d]/u.test(value)) {
      const fault = `"${clip(value, 80)}" is not one id. Keep only the column of ids, and quote an id that holds a space or a comma`;
      entries.push({ where, fault });
    } else {
      entries.push({ where, instanceId: value });
    }
  }
  return { entries, userProvided: 0, warnings };
}

/** Without the white space and the empty cells around it. */
function unpadded(line: string): string {
  let [start, end] = [0, line.length];
  while (start < end && PADDING.test(line.charAt(start))) start++;
  while (start < end && PADDING.test(line.charAt(end - 1))) end--;
  return line.slice(start, end);
}
