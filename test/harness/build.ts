import { execSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';
import { packageRoot } from '../../local/package-root.ts';

declare module 'vitest' {
  interface ProvidedContext {
    built?: boolean;
  }
}

/** Vitest's global set-up: no test runs against a stale dist/. */
export default function setup(project: TestProject): void {
  const build = (): void => {
    execSync('npm run --silent build', { cwd: packageRoot, stdio: 'inherit' });
  };
  build();
  project.onTestsRerun(build);
  project.provide('built', true);
}
