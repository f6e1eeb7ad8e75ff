import type { Difference } from './compare.ts';

export interface Unchecked {
  /** The kind of difference that may have been missed. */
  kind: Difference['kind'];
  why: string;
  count?: number;
  /** Something went wrong, as opposed to a check that does not apply. */
  failed: boolean;
}

export interface Findings {
  differences: Difference[];
  unchecked: Unchecked[];
  /** Differences that were dropped, because the resource changed while the comparison ran. */
  changedMeanwhile: number;
}

export type Progress = (stage: string, count: number, total?: number) => void;

/** Counts a resource under its cause. */
export function noteUnchecked({ unchecked }: Findings, cause: Omit<Unchecked, 'count'>): void {
  const known = unchecked.find(({ kind, why }) => kind === cause.kind && why === cause.why);
  if (known) known.count = (known.count ?? 0) + 1;
  else unchecked.push({ ...cause, count: 1 });
}
