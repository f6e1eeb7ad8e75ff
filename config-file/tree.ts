import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, type Node, type Scalar, type YAMLMap } from 'yaml';
import type { Faults, Location } from './faults.ts';
import { parseSyntax, QUOTE_IT } from './syntax.ts';

export type Tree = string | null | Tree[] | { [key: string]: Tree };

/** Far beyond any real file. They stop an alias that holds itself, and aliases that multiply. */
const MAX_DEPTH = 32;
const MAX_VALUES = 200_000;

/** The file as plain data, with aliases and merge keys applied. Each value's line is noted in `faults.root`. */
export function readTree(text: string, faults: Faults): Tree {
  const lines = new LineCounter();
  const document = parseSyntax(text, lines, faults);
  const aliased = new Map<Node, Node | undefined>();
  let values = 0;

  const lineOf = (node: unknown) => lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line;
  const locationOf = (node: unknown): Location => ({ line: lineOf(node), children: new Map() });
  const fault = (node: unknown, cause: string) => {
    faults.onLine(lineOf(node), cause);
    return null;
  };

  function read(node: unknown, place: Location, depth: number): Tree {
    if (depth > MAX_DEPTH || ++values > MAX_VALUES) {
      fault(node, 'the file is nested too deeply, or its aliases repeat without end');
      throw faults.toError();
    }
    if (isAlias(node)) {
      if (!aliased.has(node)) aliased.set(node, node.resolve(document));
      const anchored = aliased.get(node);
      if (anchored) return read(anchored, place, depth + 1);
      return fault(node, `"*" starts an alias, but no such anchor is above it; if it is text, ${QUOTE_IT}`);
    }
    if (isNode(node) && node.tag && !node.tag.startsWith('tag:yaml.org,2002:')) {
      return fault(node, `"!" starts a YAML tag, and none is supported; if it is text, ${QUOTE_IT}`);
    }
    if (isScalar(node)) return readScalar(node);
    if (isMap(node)) return readMap(node, place, depth);
    if (!isSeq(node)) return null;
    return node.items.map((item, index) => {
      const child = locationOf(item);
      place.children.set(index, child);
      return read(item, child, depth + 1);
    });
  }

  function readScalar(node: Scalar): Tree {
    const value = node.source ?? '';
    if (value.includes('\ufffd')) return fault(node, 'a character here is not UTF-8; save the file as UTF-8');
    if (node.type !== 'PLAIN' || node.tag) return value;
    if (/^[“”„‘’].*[“”‘’]$/.test(value)) return fault(node, 'curly quotes do not quote; use straight ones');
    return /^(|~|null|Null|NULL)$/.test(value) ? null : value;
  }

  function readMap(map: YAMLMap, place: Location, depth: number): Tree {
    const entries = new Map<string, Tree>();
    const merges: unknown[] = [];
    for (const { key, value } of map.items) {
      const name = isScalar(key) ? key.source : undefined;
      const first = name === undefined ? undefined : place.children.get(name);
      if (name === undefined || name === '__proto__') {
        fault(key, `a key must be a plain name; if the braces are part of a value, ${QUOTE_IT}`);
      } else if (name === '<<') {
        merges.push(...(isSeq(value) ? value.items : [value]));
      } else if (first) {
        fault(key, `duplicate key: line ${first.line} already sets it`);
      } else {
        const child = locationOf(key);
        place.children.set(name, child);
        entries.set(name, read(value, child, depth + 1));
      }
    }
    for (const merge of merges) mergeInto(entries, place, merge, depth);
    return Object.fromEntries(entries);
  }

  /** A map's own keys win over merged ones, and earlier merges over later ones. */
  function mergeInto(entries: Map<string, Tree>, place: Location, node: unknown, depth: number): void {
    const origin = locationOf(node);
    const merged = read(node, origin, depth + 1);
    if (merged === null || typeof merged !== 'object' || Array.isArray(merged)) {
      fault(node, '"<<" needs an alias of a map');
      return;
    }
    for (const [name, value] of Object.entries(merged)) {
      if (entries.has(name)) continue;
      entries.set(name, value);
      place.children.set(name, origin.children.get(name) ?? origin);
    }
  }

  const tree = read(document.contents, faults.root, 0);
  faults.throwIfAny();
  return tree;
}
