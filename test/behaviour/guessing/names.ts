import { describe, expect, it } from 'vitest';
import { KINDS, SYNC } from '../../harness/index.ts';
import { Deployment } from './deployment.ts';
import { EXISTS, expectUntouched, NO_FETCHES } from './support.ts';

describe.concurrent('a broker under a new name', () => {
  describe.for([
    ['in place of the old one', { postgres: {} }],
    ['beside the old one', { postgres: {}, pg: {} }],
  ] as const)('%s', ([, names]) => {
    it.for(KINDS)('keeps what was made before, when its PUT comes again and gets 500: %s', async (kind, context) => {
      const deployment = await Deployment.start(context, {}, NO_FETCHES);
      const made = await deployment.newSubject(kind);
      await made.create();
      await deployment.redeploy(names);
      const subject = deployment.subject(made.id);
      subject.broker.next(subject.endpoints.create, EXISTS);

      await subject.put(SYNC);
      await expectUntouched(subject);
    });

    it("does not let an adopter delete another platform's instance", async (context) => {
      const deployment = await Deployment.start(context);
      const made = (await deployment.newSubject('instance')).as('k8s');
      await made.create();
      await deployment.redeploy(names);
      const subject = deployment.subject(made.id);

      expect((await subject.delete()).status).toBe(403);
      await expectUntouched(subject);
    });
  });

  it('is pointed out by status when it lacks storedAs', async (context) => {
    const deployment = await Deployment.start(context);
    await (await deployment.newSubject('instance')).create();
    await deployment.redeploy({ postgres: {} });

    const { stdout, stderr } = await deployment.cli('status');
    expect(stdout + stderr).toContain('storedAs');
  });

  it.for(KINDS)('keeps its records with storedAs: %s', async (kind, context) => {
    const deployment = await Deployment.start(context);
    const made = await deployment.newSubject(kind);
    const first = await made.create();
    await deployment.redeploy({ postgres: { storedAs: 'pg' } });
    const subject = deployment.subject(made.id);

    expect(await subject.put(SYNC)).toMatchObject({ status: 200, json: first.json });
    expect((await subject.delete()).status).toBe(200);
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE', 0]);
  });
});
