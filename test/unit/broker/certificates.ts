import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';

export interface Identity {
  name: string;
  cert: string;
  key: string;
}

const DAY_MS = 86_400_000;

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const hex = (text: string) => Buffer.from(text, 'hex');
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (text: string) => der(0x06, hex(text));
const commonName = (name: string) => sequence(der(0x31, sequence(oid('550403'), der(0x0c, Buffer.from(name)))));
const utcTime = (ms: number) => der(0x17, Buffer.from(new Date(ms).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, '')));
const ECDSA_WITH_SHA256 = sequence(oid('2a8648ce3d040302'));
const IS_CA = sequence(oid('551d13'), der(0x04, sequence(der(0x01, hex('ff')))));
const forAddress = (ip: string) =>
  sequence(oid('551d11'), der(0x04, sequence(der(0x87, Buffer.from(ip.split('.').map(Number))))));

/** An X.509 certificate, self-signed unless `by` is given. Node can read certificates but not make them. */
export function issue(
  name: string,
  options: { by?: Identity; ca?: boolean; ip?: string; expired?: boolean; rsaBits?: number } = {},
): Identity {
  const { publicKey, privateKey } = options.rsaBits
    ? generateKeyPairSync('rsa', { modulusLength: options.rsaBits })
    : generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  const signer = options.by ?? { name, key };
  const unsigned = sequence(
    der(0xa0, der(0x02, hex('02'))),
    der(0x02, hex('01'), randomBytes(8)),
    ECDSA_WITH_SHA256,
    commonName(signer.name),
    sequence(utcTime(Date.now() - 2 * DAY_MS), utcTime(Date.now() + (options.expired ? -DAY_MS : DAY_MS))),
    commonName(name),
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(options.ca ? IS_CA : forAddress(options.ip ?? '127.0.0.1'))),
  );
  const signature = der(0x03, hex('00'), sign('sha256', unsigned, signer.key));
  return { name, key, cert: new X509Certificate(sequence(unsigned, ECDSA_WITH_SHA256, signature)).toString() };
}
