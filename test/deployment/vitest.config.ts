import { defineConfig } from 'vitest/config';

/** For `npm run second-opinion` and `npm run check-package`, which need more than `npm test` may assume. */
export default defineConfig({
  test: {
    include: ['test/deployment/**/*.check.ts'],
    globalSetup: 'test/harness/build.ts',
    testTimeout: 600_000,
    hookTimeout: 600_000,
    fileParallelism: false,
    bail: 1,
    reporters: 'verbose',
    env: {
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      AWS_EC2_METADATA_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
  },
});
