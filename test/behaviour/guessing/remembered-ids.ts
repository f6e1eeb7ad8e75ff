import { describe, expect, it } from 'vitest';
import { HALF_MADE, KINDS, useSubjects } from '../../harness/index.ts';
import { endOf, gateway } from './support.ts';

describe.concurrent("a broker that remembers an id after the guard's DELETE", () => {
  const newSubject = useSubjects();

  it.for(KINDS)('fails the create with its first cause when it says 200 and holds nothing: %s', async (kind) => {
    const subject = await newSubject(kind);
    const { create } = subject.endpoints;
    subject.broker.next(create, gateway(504)).always(create, { status: 200, body: {} });

    expect(await endOf(subject, subject.put())).toMatchObject({
      state: 'failed',
      description: expect.stringContaining('504'),
    });
    await subject.settlesAs('failed');
    expect(subject.sent).toMatch(/^PUT DELETE PUT/);
  });

  it.for(KINDS)('fails the create with its first cause, and lists no leak, when it says 409: %s', async (kind) => {
    const subject = await newSubject(kind);
    const { create } = subject.endpoints;
    subject.broker.next(create, HALF_MADE).always(create, { status: 409 });

    const end = await endOf(subject, subject.put());
    await subject.settlesAs('failed');
    expect(end).toMatchObject({ state: 'failed', description: expect.stringContaining('disk full') });
    expect([subject.sent, subject.copies]).toEqual([expect.stringMatching(/^PUT DELETE PUT/), 0]);
  });

  it.for(KINDS)('is believed when a fetch confirms its 200: %s', async (kind) => {
    const subject = await newSubject(kind);
    subject.broker.next(subject.endpoints.create, HALF_MADE, { apply: true, status: 200, body: {} });

    expect((await endOf(subject, subject.put())).state).toBe('succeeded');
    await subject.settlesAs('ready');
    expect([subject.sent, subject.copies]).toEqual(['PUT DELETE PUT', 1]);
  });
});
