import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { expectFormat } from '../functions/store/expect-format.ts';
import type { Topic } from '../functions/sweeper/messages.ts';
import { jsonLine } from '../functions/telemetry/log-line.ts';
import type { Telemetry } from '../functions/telemetry/telemetry.ts';
import type { DataFolder } from './data-folder.ts';

// Two files in the data folder stand in for CloudWatch's count of duplicates, and for the alarm topic.

export function keepingDuplicates(telemetry: Telemetry, folder: DataFolder | undefined): Telemetry {
  if (!folder) return telemetry;
  return {
    log: (event, fields) => telemetry.log(event, fields),
    measure(metrics, broker) {
      telemetry.measure(metrics, broker);
      try {
        if (metrics.DuplicatesAbsorbed) append(folder.duplicates, { broker });
      } catch {
        // A full disk must not turn a repeat's answer into an error.
      }
    },
  };
}

export function countDuplicates(folder: DataFolder, since: number): Map<string, number> {
  const counts = new Map<string, number>();
  const text = existsSync(folder.duplicates) ? readFileSync(folder.duplicates, 'utf8') : '';
  // A line that a crash cut short does not match.
  for (const [line] of text.matchAll(/\{[^{}\n]*\}/g)) {
    const { format, at, broker } = JSON.parse(line) as { format: unknown; at: string; broker: string };
    expectFormat('A count of duplicates', format);
    if (Date.parse(at) >= since) counts.set(broker, (counts.get(broker) ?? 0) + 1);
  }
  return counts;
}

export function localTopic(telemetry: Telemetry, folder: DataFolder | undefined): Topic {
  return {
    flags: folder ? ['--data', folder.root] : [],
    async publish(message) {
      if (folder) append(folder.messages, message);
      telemetry.log('message', { detail: message.subject });
    },
  };
}

function append(path: string, fields: object): void {
  appendFileSync(path, `${jsonLine({ format: 1, at: new Date().toISOString(), ...fields })}\n`, { mode: 0o600 });
}
