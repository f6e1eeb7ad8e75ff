import { execSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { packageRoot } from '../../local/package-root.ts';

declare module 'vitest' {
  interface ProvidedContext {
    built?: boolean;
    /** A folder that is removed when the run ends. */
    scratch: string;
  }
}

/** Vitest's global set-up: no test runs against a stale dist/. */
export default function setup(project: TestProject): () => void {
  const build = (): void => {
    execSync('npm run --silent build', { cwd: packageRoot, stdio: 'inherit' });
  };
  build();
  project.onTestsRerun(build);
  project.provide('built', true);
  const scratch = mkdtempSync(join(tmpdir(), 'osb-guard-tests-'));
  project.provide('scratch', scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
