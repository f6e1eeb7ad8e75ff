import * as z from 'zod';
import { overlapsSpec, segmentFault } from '../functions/osb/paths.ts';

/** A path prefix, which may be written without the slash at either end. */
export const extraRoute = z
  .string()
  .trim()
  .transform((written, context) => {
    const segments = written.split('/').filter(Boolean);
    const fault = prefixFault(written, segments);
    if (fault) context.addIssue(fault);
    return `/${segments.join('/')}/`;
  });

function prefixFault(written: string, segments: string[]): string | undefined {
  if (written.includes('://')) return 'must be a path that follows the broker\'s "url", such as /vendor_v1/';
  if (/[*{}]|\/:/.test(written)) return 'must be a plain prefix such as /vendor_v1/, without wildcards or placeholders';
  const fault = segments.map(segmentFault).find(Boolean);
  if (fault) return fault;
  return overlapsSpec(segments) ? 'must not overlap /v2/, where the routes of the spec are' : undefined;
}
