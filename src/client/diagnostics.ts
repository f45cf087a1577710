import { channel } from "node:diagnostics_channel";
import type { PartitionError } from "./consumer/errors.ts";
import type { RecordPlace, TopicPartition } from "./consumer/types.ts";
import type { TailraceError } from "./errors.ts";

/** What is published on each `diagnostics_channel`. Every message also has the client's `clientId`. */
export interface DiagnosticEvents {
  "tailrace:connection:open": { address: string };
  "tailrace:connection:fail": { address: string; error: TailraceError };
  "tailrace:connection:close": { address: string; error: TailraceError };
  "tailrace:leader": { topic: string; partition: number; leaderId: number; leaderEpoch: number };
  "tailrace:retry": { error: TailraceError; attempt: number };
  "tailrace:consumer:assign": { group: string | undefined; partitions: TopicPartition[] };
  "tailrace:consumer:revoke": { group: string | undefined; partitions: TopicPartition[]; isLost: boolean };
  "tailrace:consumer:fetch": {
    nodeId: number;
    topic: string;
    partition: number;
    offset: number;
    sizeBytes: number;
    highWatermark: number;
  };
  "tailrace:consumer:commit": { group: string; offsets: RecordPlace[] };
  "tailrace:consumer:reset": { error: PartitionError };
  "tailrace:producer:batch": {
    topic: string;
    partition: number;
    records: number;
    sizeBytes: number;
    attempts: number;
    durationMs: number;
    error: TailraceError | undefined;
  };
  "tailrace:producer:transaction": { transactionalId: string; outcome: "committed" | "aborted" };
}

export interface Diagnostic<Name extends keyof DiagnosticEvents> {
  /** Check it first on a hot path, so that nothing is built for nobody. */
  readonly hasSubscribers: boolean;
  publish(message: DiagnosticEvents[Name] & { clientId: string }): void;
}

export function diagnostic<Name extends keyof DiagnosticEvents>(name: Name): Diagnostic<Name> {
  return channel(name);
}
