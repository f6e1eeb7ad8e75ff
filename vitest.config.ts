import { defineConfig } from 'vitest/config';

/** Tests that run what is in dist/. Only a run that includes one of them pays for the build. */
const BUILT = ['test/{commands,deployment}/**/*.test.ts', 'test/**/*.process.test.ts'];

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on timers rather than compute, so more workers than cores pays.
    maxWorkers: 3,
    // Loading and warming up the guard anew for each file would take a fifth of the run.
    isolate: false,
    // The simulator and the SDK make much short-lived garbage, which a larger young generation collects less often.
    execArgv: ['--max-semi-space-size=64'],
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
    projects: [
      { extends: true, test: { name: 'source', include: ['test/**/*.test.ts'], exclude: BUILT } },
      { extends: true, test: { name: 'built', include: BUILT, globalSetup: 'test/harness/build.ts' } },
    ],
  },
});
