import { LIMITS } from '../config/limits.ts';

/** Why an instance or binding id can't be used, if it can't. A broker may route on the decoded path. */
export function idFault(id: string): string | undefined {
  if (id === '' || id === '.' || id === '..') return 'must not be empty, "." or ".."';
  if (Buffer.byteLength(id) > LIMITS.idBytes) return `must be at most ${LIMITS.idBytes} bytes long`;
  return /[/\\%\p{Cc}\p{Cs}]/u.test(id) ? 'must hold no "/", "\\", "%" or control character' : undefined;
}
