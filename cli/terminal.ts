import { printable } from '../functions/support/text.ts';

export { printable };

const STYLES = { bold: 1, dim: 2, red: 31, green: 32 };

export type Style = keyof typeof STYLES;

/** Anyone's text as one line that can't drive the terminal. */
export function oneLine(text: string): string {
  return printable(text.replace(/[\t\r\n]+/g, ' '));
}

/** Styles text for stdout, if that is a terminal and NO_COLOR is not set. */
export function styled(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}
