import { expect, it } from 'vitest';
import { tempFolder } from '../../harness/index.ts';
import { runChaos } from './run.ts';

it('takes lifecycles through a faulty broker and kill -9', { timeout: 400_000 }, async () => {
  const { killed, broker, violations } = await runChaos({ lifecycles: 8, kills: 1, folder: tempFolder() });

  // How soon work resumes depends on the machine, so only `npm run chaos` judges that.
  violations.delete('slowToResume');
  expect(violations).toEqual(new Map());
  expect(killed).toBe(1);
  expect(broker.calls('provision').length).toBeGreaterThan(0);
});
