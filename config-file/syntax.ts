import { type Document, type ErrorCode, isScalar, type LineCounter, parseAllDocuments } from 'yaml';
import type { Faults } from './faults.ts';

export const QUOTE_IT = 'put the value in single quotes';

/** Used in place of the YAML parser's messages, which quote the file and so may quote a password. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab is used to indent; YAML needs spaces',
  BAD_INDENT: 'the indentation does not match the lines above, or a bracket is not closed',
  MISSING_CHAR: 'a closing quote or bracket, a comma, a colon or a space is missing',
  BLOCK_AS_IMPLICIT_KEY: `a key follows a value; check the indentation, or if the value holds ": ", ${QUOTE_IT}`,
  MULTILINE_IMPLICIT_KEY: 'a key lacks its colon, or the space after it',
  BAD_DQ_ESCAPE: `a backslash in double quotes starts an escape; double it, or ${QUOTE_IT}`,
  BAD_SCALAR_START: `a value starts with a character that YAML reserves; ${QUOTE_IT}`,
};
const OTHER_CAUSE = `this is not valid YAML or JSON; if a value holds punctuation, ${QUOTE_IT}`;

/** Faults from pasting out of a web page or a chat. The YAML parser would name another cause, often on another line. */
const PASTED: [pattern: RegExp, cause: string][] = [
  [/^[ -]*[\u00a0\u2000-\u200b\u202f\u3000]+ *[^\s#]/m, 'a no-break or wide space is used to indent; use plain spaces'],
  [/^[ -]*[\w.-]+:[\u00a0\u2000-\u200b\u202f\u3000]/m, 'a no-break or wide space follows the colon; use a plain space'],
  [/^```/m, 'this line is a Markdown fence; remove it'],
  [/^[ \t]*(\/\/ |\/\*)/m, 'a comment must start with "#", in JSON too'],
];

/** The file's one document, in which every scalar is text: `0012`, `1e3` and `2.10` stay as they were written. */
export function parseSyntax(text: string, lineCounter: LineCounter, faults: Faults): Document {
  const source = text.replace(/^\ufeff+/, '').replace(/\r\n?/g, '\n');
  const lineAt = (offset: number) => lineCounter.linePos(Math.min(offset, source.trimEnd().length)).line;
  const options = { schema: 'failsafe', merge: false, uniqueKeys: false, prettyErrors: false, lineCounter };
  const documents = [...parseAllDocuments(source, options)];

  // Later errors mostly follow from the first.
  const [error] = documents.flatMap(({ errors }) => errors).toSorted((a, b) => a.pos[0] - b.pos[0]);
  const [document, second] = documents.filter(({ contents }) => contents && !(isScalar(contents) && !contents.value));
  const pasted = PASTED.find(([pattern]) => pattern.test(source));

  if (pasted) faults.onLine(lineAt(source.search(pasted[0])), pasted[1]);
  else if (error) faults.onLine(lineAt(error.pos[0]), CAUSES[error.code] ?? OTHER_CAUSE);
  else if (second) faults.onLine(lineAt(second.range[0]), 'a second YAML document starts here; the file must hold one');
  else if (!document) faults.onLine(1, 'the file is empty; it needs "platforms" and "brokers"');
  else return document;
  throw faults.toError();
}
