import type { Progress } from '../operator/reconcile/findings.ts';

const PROGRESS_LINE_EVERY = 1000;

/** One line that is rewritten on a terminal, and a line for each thousand in a log. */
export function showProgress(): { progress: Progress; end(): void } {
  const { stderr } = process;
  let shown = '';
  const progress: Progress = (stage, count, total) => {
    const step = Math.floor(count / (stderr.isTTY && count > 100 ? 100 : stderr.isTTY ? 1 : PROGRESS_LINE_EVERY));
    if (step === 0 || shown === `${stage} ${step}`) return;
    shown = `${stage} ${step}`;
    const figures = [count, total].flatMap((figure) => figure?.toLocaleString('en-US') ?? []).join(' of ');
    stderr.write(stderr.isTTY ? `\x1b[K${figures} ${stage}\r` : `${figures} ${stage}\n`);
  };
  return { progress, end: () => stderr.isTTY && shown && stderr.write('\x1b[K') };
}

/** Runs work whose size is not known, and shows how many things it has counted. */
export function withCount<Result>(things: string, work: (count: () => void) => Promise<Result>): Promise<Result> {
  const { progress, end } = showProgress();
  let count = 0;
  return work(() => progress(things, ++count)).finally(end);
}
