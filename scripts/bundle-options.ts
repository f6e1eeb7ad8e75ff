import type { BuildOptions } from 'esbuild';

/** How a function is bundled for Lambda. */
export const BUNDLE_OPTIONS: BuildOptions = {
  bundle: true,
  minify: true,
  platform: 'node',
  format: 'esm',
  // Lambda runs Node 24, but the tests run these same files on Node 20.
  target: 'node20',
  // Only the SDK's ES modules can be tree-shaken. What remains of CommonJS needs a `require`.
  mainFields: ['module', 'main'],
  // Lambda puts its login in the environment. The SDK imports these only if it finds none there.
  external: ['ini', 'sso', 'process', 'web-identity'].map((source) => `@aws-sdk/credential-provider-${source}`),
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  logLevel: 'warning',
};
