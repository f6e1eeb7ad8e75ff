import { CsvError, parse } from 'csv-parse/sync';
import { type Entry, fault, label, lastOperationIn, type Sink } from './entry.ts';
import { type Column, columnOf } from './headings.ts';
import { NO_DATA, unpadded, unquoted } from './id-lines.ts';
import { hasGuid } from './ids.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** Reports have a title and a date above their header. */
const HEADER_WITHIN_LINES = 20;
const LENIENT = { relax_column_count: true, relax_quotes: true, ltrim: true };

export interface Header {
  /** From 0. */
  index: number;
  delimiter: string;
  cells: string[];
}

/** The first line with several cells, of which one heads the ids; or else one that heads anything known. */
export function findHeader(lines: string[], column: string | undefined): Header | undefined {
  const candidates = lines.slice(0, HEADER_WITHIN_LINES).flatMap((line, index) =>
    DELIMITERS.filter((delimiter) => line.includes(delimiter) && !/^#\s/.test(line))
      .map((delimiter) => ({ index, delimiter, cells: cellsOf(line, delimiter) }))
      .filter(({ cells }) => cells.filter(Boolean).length > 1 && !cells.some(hasGuid)),
  );
  return (
    candidates.find(({ cells }) => idColumns(cells, column).length > 0) ??
    candidates.find(({ cells }) => cells.some(columnOf))
  );
}

/** A table as a spreadsheet or a SQL client saves it. Each row is an instance, a binding with its instance, or empty. */
export function readCsv(lines: string[], header: Header, sink: Sink, column: string | undefined): void {
  const at = (index: number): string => `line ${index + 1}`;
  const unclear = headerFault(header.cells, column);
  if (unclear) {
    sink.add(fault(unclear), at(header.index));
    return;
  }
  for (const [index, line] of lines.slice(0, header.index).entries()) {
    if (unpadded(line) === '' || NO_DATA.test(unpadded(line))) continue;
    if (hasGuid(line)) sink.add(fault('this is above the header, and seems to hold an id'), at(index));
    else sink.warn(`Took ${at(index)} for a title.`);
  }

  let headings = header.cells;
  let start = header.index;
  const readRow = (row: string[], { lines: end }: { lines: number }): null => {
    const [where, line] = [at(start), unpadded(lines[start] ?? '')];
    start = header.index + end;
    const cells = row.map(tidy);
    if (!cells.some(Boolean) || (NO_DATA.test(line) && !line.includes(header.delimiter)) || /^[-+=|: ]+$/.test(line))
      return null;
    // The header comes again where two exports were joined, perhaps in another order.
    if (!cells.some(hasGuid) && cells.filter(Boolean).length > 1 && !headerFault(cells, column)) headings = cells;
    else for (const entry of entriesOf(cells, headings, column)) sink.add(entry, where);
    return null;
  };
  try {
    parse(lines.slice(header.index).join('\n'), { ...LENIENT, delimiter: header.delimiter, on_record: readRow });
  } catch (error) {
    // The library's own message quotes the cell, which may be a password.
    if (!(error instanceof CsvError)) throw error;
    sink.add(fault('a quote in this row is not closed where its cell ends'), at(start));
  }
}

function entriesOf(cells: string[], headings: string[], column: string | undefined): Entry[] {
  if (cells.slice(headings.length).some(Boolean))
    return [fault('this row has more cells than the header. Quote a cell that holds the separator')];
  const [idAt = 0] = idColumns(headings, column);
  const id = cells[idAt];
  if (!id) return [fault(`this row has nothing under "${headings[idAt]}"`)];
  if (cells.length < headings.length && !hasGuid(id) && headings.slice(cells.length).some(Boolean))
    return [fault('this row has fewer cells than the header, as if it were cut off')];
  if (cells.some((cell) => cell.includes('\n') && hasGuid(cell)))
    return [fault('a quote in this row is not closed, and takes in the rows after it')];

  const all = (wanted: Column): string[] =>
    cells.filter((cell, index) => cell && index !== idAt && columnOf(headings[index] ?? '') === wanted);
  const one = (wanted: Column): string | undefined => label(all(wanted)[0]);
  if (/user.provided/i.test(one('type') ?? '')) return [{ is: 'userProvided', id }];
  const lastOperation = lastOperationIn(all('state').join(' '));
  const location = {
    organization: one('organization'),
    organizationName: one('organizationName'),
    space: one('space'),
    spaceName: one('spaceName'),
    namespace: one('namespace'),
  };
  const instance = { is: 'instance', id, serviceId: one('serviceId'), planId: one('planId') } as const;
  const [bindingId] = all('bindingId');
  // In a binding's row, a name or a state may be either's.
  return bindingId
    ? [
        { ...instance, location },
        { is: 'binding', id: bindingId, of: { id }, lastOperation },
      ]
    : [{ ...instance, location: { ...location, name: one('name') }, lastOperation }];
}

function headerFault(headings: string[], column: string | undefined): string | undefined {
  const found = idColumns(headings, column).map((index) => `"${headings[index]}"`);
  if (found.length === 1) return undefined;
  if (found.length > 1) return `${found.join(' and ')} may each be the column of ids. Name one with --column`;
  return column === undefined
    ? 'no column is headed as the ids are, such as "guid" or "instance_id". Name it with --column'
    : `no column is headed "${column}"`;
}

function idColumns(headings: string[], column: string | undefined): number[] {
  const isWanted = (heading: string): boolean =>
    column === undefined ? columnOf(heading) === 'id' : heading.toLowerCase() === column.toLowerCase();
  return headings.flatMap((heading, index) => (isWanted(heading) ? index : []));
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return (parse(line, { ...LENIENT, delimiter })[0] ?? []).map(tidy);
  } catch {
    return [];
  }
}

/** Spreadsheets keep a cell as text with `="…"` or a leading apostrophe. */
function tidy(cell: string): string {
  const bare = cell.replace(/^\p{Cf}+|\p{Cf}+$/gu, '').trim();
  return unquoted(bare.replace(/^=(?=")/, '')) ?? bare.replace(/^'/, '');
}
