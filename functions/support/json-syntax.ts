type Expected = 'value' | 'valueOrEnd' | 'key' | 'keyOrEnd' | 'colon' | 'commaOrEnd';

/** Whether the text is JSON within the depth. `JSON.parse` would say so too, but takes 300 MB for 5 MiB of brackets. */
export function isJson(text: string, maxDepth: number): boolean {
  const token = /[ \t\n\r]*([{}[\],:"]|true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)/y;
  const closers: string[] = [];
  let expected: Expected = 'value';
  do {
    const found = token.exec(text)?.[1];
    if (found === undefined) return false;
    if (found === '"') token.lastIndex = endOfString(text, token.lastIndex - 1);
    const next = after(found, expected, closers);
    if (!next || token.lastIndex === 0 || closers.length > maxDepth) return false;
    expected = next;
  } while (closers.length > 0);
  return /^[ \t\n\r]*$/.test(text.slice(token.lastIndex));
}

/** What may follow the token, or nothing if it is out of place. Keeps `closers` up to date. */
function after(token: string, expected: Expected, closers: string[]): Expected | undefined {
  switch (token) {
    case '}':
    case ']':
      return expected.endsWith('OrEnd') && closers.pop() === token ? 'commaOrEnd' : undefined;
    case ',':
      if (expected !== 'commaOrEnd') return undefined;
      return closers.at(-1) === '}' ? 'key' : 'value';
    case ':':
      return expected === 'colon' ? 'value' : undefined;
  }
  if (token === '"' && expected.startsWith('key')) return 'colon';
  if (!expected.startsWith('value')) return undefined;
  if (token !== '{' && token !== '[') return 'commaOrEnd';
  closers.push(token === '{' ? '}' : ']');
  return token === '{' ? 'keyOrEnd' : 'valueOrEnd';
}

/** The index after its closing quote, or 0 if it is not valid. */
function endOfString(text: string, start: number): number {
  let end = start + 1;
  while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
  try {
    JSON.parse(text.slice(start, end + 1));
    return end + 1;
  } catch {
    return 0;
  }
}
