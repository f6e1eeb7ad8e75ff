/** Something stored by a later version. It is left as it is, never guessed at. */
class UnknownFormatError extends Error {
  override readonly name = 'UnknownFormatError';
}

export function expectFormat(what: string, format: unknown): void {
  if (String(format) !== '1')
    throw new UnknownFormatError(`${what} has format ${String(format)}, and this version reads format 1.`);
}
