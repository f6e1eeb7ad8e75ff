import { createInterface } from 'node:readline';
import { CommandError } from './errors.ts';

/** Asks on a terminal, unless `--yes` was given. Throws unless the answer is yes. */
export async function confirm({ yes }: { yes?: boolean }): Promise<void> {
  if (!yes && process.stdin.isTTY && !(await ask())) throw new CommandError('refused', 'Nothing was changed.');
}

/** Ctrl-C and Ctrl-D close the prompt, which counts as no. */
function ask(): Promise<boolean> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    const unanswered = (): void => {
      console.error();
      resolve(false);
    };
    prompt.once('close', unanswered);
    prompt.question('Go ahead? [y/N] ', (answer) => {
      prompt.off('close', unanswered).close();
      resolve(/^y(es)?$/i.test(answer.trim()));
    });
  });
}
