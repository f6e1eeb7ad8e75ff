import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeJson } from '../../../local/data-folder.ts';
import { packageRoot } from '../../../local/package-root.ts';

/** A new key at each start of the guard, and `keys reseal` beside the load until the next kill. */
export class Rotation {
  removed = 0;
  interrupted = 0;
  #unused: string[] = [];
  #added = 1;
  #running?: { kill(): void; ended: Promise<void> };

  constructor(private readonly data: string) {}

  /** While the guard is down: kills the command, removes the keys that it found unused, and adds one. */
  async turn() {
    this.#running?.kill();
    await this.ended();
    const path = join(this.data, 'key-ring.json');
    const ring = JSON.parse(readFileSync(path, 'utf8'));
    for (const name of this.#unused.splice(0)) this.removed += Number(delete ring[name]);
    const current = `k${++this.#added}`;
    writeJson(path, { ...ring, current, [current]: randomBytes(32).toString('hex') });
  }

  reseal() {
    const args = [join(packageRoot, 'dist/cli/main.js'), 'keys', 'reseal', '--json', '--data', this.data];
    const ended = new Promise<void>((resolve) => {
      const child = execFile(process.execPath, args, (error, stdout) => {
        if (error) this.interrupted++;
        else
          this.#unused = JSON.parse(stdout).keys.flatMap((key) =>
            key.current || key.sealed + key.fingerprints > 0 ? [] : key.name,
          );
        resolve();
      });
      this.#running = { kill: () => child.kill('SIGKILL'), ended: Promise.resolve().then(() => ended) };
    });
  }

  async ended() {
    await this.#running?.ended;
  }

  /** The keys that something in the table needs, and the ring lacks. */
  async missing(): Promise<string[]> {
    const args = [join(packageRoot, 'dist/cli/main.js'), 'keys', '--json', '--data', this.data];
    const stdout = await new Promise<string>((resolve) => execFile(process.execPath, args, (_, text) => resolve(text)));
    return JSON.parse(stdout).flatMap(({ name, inRing }) => (inRing ? [] : name));
  }
}
