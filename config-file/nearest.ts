import { distance } from 'fastest-levenshtein';

/** The known name that takes the fewest edits to reach, whatever the letter case. */
export function nearest(name: string, known: string[]): { name: string; edits: number; overlaps: boolean } | undefined {
  const written = name.slice(0, 100).toLowerCase();
  // `timeout` is four edits from `callTimeout`, yet clearly means it. So a name that holds or is held by another ranks
  // just behind those that are two edits away.
  const overlapsWith = (other: string) => written.length > 2 && (other.includes(written) || written.includes(other));
  return known
    .map((candidate) => {
      const edits = distance(written, candidate.toLowerCase());
      const overlaps = overlapsWith(candidate.toLowerCase());
      return { name: candidate, edits, overlaps, rank: overlaps ? Math.min(edits, 2.5) : edits };
    })
    .toSorted((a, b) => a.rank - b.rank || a.edits - b.edits)[0];
}
