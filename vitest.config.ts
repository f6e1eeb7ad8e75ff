import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/harness/longest-first.ts';

/** Optimizing lukewarm code costs a tenth of the CPU. Later versions of V8 lack this flag. */
const OPTIMIZE_LATER = process.versions.node.startsWith('20.') ? ['--interrupt-budget=1000000'] : [];

/** Most code is lukewarm: it is compiled plainly at once, and kept. */
const COMPILE = ['--always-sparkplug', '--no-flush-bytecode', ...OPTIMIZE_LATER];

export default defineConfig({
  test: {
    // One project, since each would load and warm up workers of its own.
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/harness/build.ts',
    setupFiles: 'test/harness/setup.ts',
    sequence: { sequencer: LongestFirst },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on timers rather than compute, so more workers than cores pays.
    maxWorkers: 4,
    // Loading and warming up the guard anew for each file would take a fifth of the run.
    isolate: false,
    // The simulator and the SDK make much short-lived garbage, which a larger young generation collects less often.
    execArgv: ['--min-semi-space-size=64', '--max-semi-space-size=64', '--single-threaded-gc', ...COMPILE],
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
      // CDK's own check of a template only warns, and takes each worker 10 s to load. `check-package` keeps it.
      CDK_VALIDATION: 'false',
    },
  },
});
