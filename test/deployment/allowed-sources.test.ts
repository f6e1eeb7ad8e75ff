import { describe, expect, it } from 'vitest';
import { EDGE_HEADERS, sourceCheck } from '../../functions/api/lambda/allowed-sources.ts';
import { urlEvent } from './support/function-url.ts';

const SOURCES = { OSB_GUARD_ALLOWED_SOURCES: '192.0.2.0/24,198.51.100.7,2001:db8::/32' };
const BEHIND_EDGE = { ...SOURCES, OSB_GUARD_EDGE_TOKEN: 'token' };

function admits(env: NodeJS.ProcessEnv, sourceIp: string, headers: Record<string, string> = {}): boolean {
  return sourceCheck(env)(urlEvent({ method: 'GET', url: '/v2/catalog', headers, sourceIp }));
}

const edge = (token: string, viewer: string): Record<string, string> => ({
  [EDGE_HEADERS.token]: token,
  [EDGE_HEADERS.viewer]: viewer,
});

describe('allowedSources', () => {
  it('admits everyone when it is not set', () => {
    expect(admits({}, '203.0.113.1')).toBe(true);
  });

  it.each([
    ['192.0.2.255', true],
    ['198.51.100.7', true],
    ['2001:db8:1::1', true],
    ['192.0.3.0', false],
    ['198.51.100.8', false],
    ['2001:db9::1', false],
    ['', false],
  ])('admits %j: %s', (address, admitted) => {
    expect(admits(SOURCES, address)).toBe(admitted);
  });

  it("judges the caller's address, not CloudFront's, behind a custom domain", () => {
    expect(admits(BEHIND_EDGE, '203.0.113.1', edge('token', '192.0.2.1'))).toBe(true);
    expect(admits(BEHIND_EDGE, '192.0.2.1', edge('token', '203.0.113.1'))).toBe(false);
  });

  it("believes no reported address without the distribution's token", () => {
    expect(admits(BEHIND_EDGE, '203.0.113.1', edge('wrong', '192.0.2.1'))).toBe(false);
    expect(admits(SOURCES, '203.0.113.1', edge('', '192.0.2.1'))).toBe(false);
    expect(admits(BEHIND_EDGE, '192.0.2.1')).toBe(true);
  });
});
