/** In every parameter, credential, password and text of the broker's. */
export const SECRET = 'hushhushhushhush';

/** Wherever the secret starts, its base64 holds this. */
const ENCODED = btoa('hushhu');

export function givesAway(value: string | Uint8Array): boolean {
  const searched = typeof value === 'string' ? value : Buffer.from(value);
  return searched.includes(SECRET) || searched.includes(ENCODED);
}
