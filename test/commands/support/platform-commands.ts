import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { listen, shutDown } from '../../../local/loopback.ts';
import { tempFolder } from '../../harness/index.ts';

// Stand-ins for cf, kubectl and smctl. Each is a script that hands its arguments to the test, and prints the answer.

const PER_PAGE = 2;

/** An answer is a page, or `{ stderr }` for a command that fails. Gives the PATH to run with, and the calls so far. */
export async function standIn(command: string, answer: (args: string[]) => unknown) {
  const calls: string[][] = [];
  const server = createServer(async (request, response) => {
    const args = (await text(request)).trimEnd().split('\n');
    calls.push(args);
    const page = await answer(args);
    response.end(page.stderr ? `1 ${page.stderr}` : `0 ${JSON.stringify(page)}`);
  });
  onTestFinished(() => shutDown(server));
  const { port } = new URL(await listen(server));
  const folder = tempFolder();
  const script = `#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/${port}
args=$(printf '%s\\n' "$@")
printf 'POST / HTTP/1.0\\r\\nContent-Length: %s\\r\\n\\r\\n%s' "\${#args}" "$args" >&3
while read -r line <&3 && [ "$line" != $'\\r' ]; do :; done
read -r code output <&3
printf '%s\\n' "$output" >&$((code + 1))
exit "$code"
`;
  writeFileSync(join(folder, command), script, { mode: 0o755 });
  return { calls, env: { PATH: folder + delimiter + process.env.PATH } };
}

/** `lists` has the resources under each path. Pages are by number, so a delete shifts them. */
export function cfCurl(lists) {
  return ([, path]: string[]) => {
    const { pathname, searchParams } = new URL(path, 'https://cf');
    const [, , name, guid] = pathname.split('/');
    const all = lists[name] ?? [];
    if (guid) return all.find((each) => each.guid === guid) ?? { errors: [{ title: 'CF-ResourceNotFound' }] };
    const plans = name === 'service_instances' && searchParams.get('service_plan_guids').split(',');
    const found = all.filter(({ relationships }) => !plans || plans.includes(relationships.service_plan.data.guid));
    const from = (Number(searchParams.get('page')) - 1) * PER_PAGE;
    const pagination = { total_results: found.length, total_pages: Math.ceil(found.length / PER_PAGE) };
    return { pagination, resources: found.slice(from, from + PER_PAGE) };
  };
}

export function kubectlGetRaw(lists) {
  return ([, , path]: string[]) => {
    const { pathname, searchParams } = new URL(path, 'https://k8s');
    const { items, next } = pageOf(lists[pathname.split('/').at(-1)], searchParams.get('continue'));
    return { items, metadata: { continue: next } };
  };
}

export function smctlCurl(lists) {
  return ([, path, ...flags]: string[]) => {
    const param = (name) => flags.find((flag) => flag.startsWith(`${name}=`))?.slice(name.length + 1);
    const [, field, values] = /^(\w+) in \((.*)\)$/.exec(param('fieldQuery') ?? '') ?? [];
    const found = lists[path.split('/')[2]].filter((item) => !field || values.split(',').includes(`'${item[field]}'`));
    const { items, next } = pageOf(found, param('token'));
    return { num_items: found.length, items, token: next };
  };
}

function pageOf(all = [], token) {
  const end = Number(token ?? 0) + PER_PAGE;
  return { items: all.slice(end - PER_PAGE, end), next: end < all.length ? String(end) : undefined };
}
