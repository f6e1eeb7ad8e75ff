// Paths that the spec lacks go to the broker with the guard's login. Servers and the proxies before them decode, fold and
// cut paths in many ways, so a path is judged by the most that any of them might make of it.

/** What RFC 3986 allows in a segment. */
const SEGMENT = /^[\w.~!$&'()*+,;=:@%-]+$/;

/** Why a segment, as it is written in a URL, might lead out of the path that it is in. */
export function segmentFault(segment: string): string | undefined {
  const read = loosely(segment);
  if (read !== undefined && /[/\\%;?#\p{Cc}]/u.test(read))
    return 'must hold no encoded "/" or "%", and no "\\", ";", "?", "#" or control character';
  if (read === undefined || !SEGMENT.test(segment)) return 'must be percent-encoded UTF-8';
  return /^[.\s]*$/.test(read) ? 'must have no segment of only dots or spaces' : undefined;
}

/** Whether a prefix holds routes of the spec, or lies among them. */
export function overlapsSpec(prefix: string[]): boolean {
  return prefix[0] === undefined || mayMean(prefix[0], 'v2') || holdsSpecRoute(prefix);
}

/** One server may have several brokers, each with its `/v2/` under a path of its own. */
export function holdsSpecRoute(segments: string[]): boolean {
  return segments.some((segment, index) => {
    const next = segments[index + 1] ?? '';
    return mayMean(segment, 'v2') && (mayMean(next, 'service_instances') || mayMean(next, 'catalog'));
  });
}

/** Whether the segments that follow an instance's or a binding's id might be taken for a route of the spec. */
export function mayBeSpecRoute(method: string, rest: string[]): boolean {
  const [first = ''] = rest;
  // The spec has no list of an instance's bindings, and some brokers do.
  if (method === 'GET' && rest.length === 1 && first === 'service_bindings') return false;
  // The empty word stands for the resource itself, as in `/.json`.
  return ['', 'last_operation', 'service_bindings'].some((word) => mayMean(first, word)) || holdsSpecRoute(rest);
}

/** Rails and older Spring take `last_operation.json` for `last_operation`. */
function mayMean(segment: string, word: string): boolean {
  return loosely(segment)?.trim().split(/[.\s]/)[0] === word;
}

/** Decoded, in lower case, without accents or invisible characters, and with a full-width `／` as `/`. */
function loosely(segment: string): string | undefined {
  try {
    const plain = decodeURIComponent(segment).normalize('NFKD');
    return plain
      .replace(/[\p{M}\p{Cf}]/gu, '')
      .toUpperCase()
      .toLowerCase();
  } catch {
    return undefined;
  }
}
