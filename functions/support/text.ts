/** Cuts text to at most so many bytes of UTF-8, never inside a character. */
export function clip(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - 3));
  return `${text.slice(0, read)}…`;
}

/** Keeps the start and the end of a long text, since a tool's output gives the cause last. */
export function clipMiddle(text: string, maxCharacters: number): string {
  if (text.length <= maxCharacters) return text;
  const characters = Array.from(text);
  if (characters.length <= maxCharacters) return text;
  const half = Math.floor((maxCharacters - 3) / 2);
  return `${characters.slice(0, half).join('')} … ${characters.slice(-half).join('')}`;
}

/** An error's name is safe to log. Its message may quote data. */
export function errorName(error: unknown): string {
  return error instanceof Error ? error.name : 'UnknownError';
}
