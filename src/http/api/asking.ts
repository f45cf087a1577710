// Brokers are asked side by side, once, and not waited for long: a page says what is missing, and asks again soon.
import { within } from "../../base/clock.ts";
import type { Cluster } from "../../client/cluster.ts";
import { TailraceError } from "../../client/errors.ts";
import type { ConnectionPool } from "../../client/pool.ts";
import { isUp } from "../../metadata/standing.ts";
import type { Api } from "../../protocol/api.ts";
import type { Read, Shape, Written } from "../../protocol/schema.ts";
import type { Visit } from "./visit.ts";

/** A connection serves one request at a time, so neither a change nor a slow read shares one with the reports. */
const LINES = {
  reports: { waitMs: 2000, timeoutMs: 6000, pools: new WeakMap<Cluster, ConnectionPool>() },
  records: { waitMs: 5000, timeoutMs: 15_000, pools: new WeakMap<Cluster, ConnectionPool>() },
};

export interface Answers<Reply> {
  /** By broker. */
  readonly replies: ReadonlyMap<number, Reply>;
  /** The brokers that count as up, and did not answer. */
  readonly silent: readonly number[];
}

/** Undefined if the broker does not answer in time. */
export function ask<Q extends Shape, R extends Shape>(
  { client: { cluster } }: Visit,
  nodeId: number,
  api: Api<Q, R>,
  body: Written<Q>,
  { line = "reports", version = 0 }: { line?: keyof typeof LINES; version?: number } = {},
): Promise<Read<R> | undefined> {
  const { waitMs, timeoutMs, pools } = LINES[line];
  const reply = cluster
    .connectionTo(nodeId, pools.get(cluster) ?? openPool(cluster, pools))
    .then((connection) => connection.call(api, body, { version, timeoutMs }))
    .catch((error: unknown) => {
      if (error instanceof TailraceError) return undefined;
      throw error;
    });
  return within(cluster.host.clock, waitMs, reply);
}

export async function askAll<Q extends Shape, R extends Shape>(
  visit: Visit,
  api: Api<Q, R>,
  body: Written<Q>,
): Promise<Answers<Read<R>>> {
  const nodeIds = [...visit.services.metadata.image.brokers.values()].filter(isUp).map(({ nodeId }) => nodeId);
  const results = await Promise.all(nodeIds.map((nodeId) => ask(visit, nodeId, api, body)));
  const replies = new Map(nodeIds.flatMap((nodeId, at) => (results[at] ? [[nodeId, results[at]] as const] : [])));
  return { replies, silent: nodeIds.filter((nodeId) => !replies.has(nodeId)).sort((a, b) => a - b) };
}

export function silenceOf({ silent }: Answers<unknown>): string | null {
  if (silent.length === 0) return null;
  return `${silent.length === 1 ? "Broker" : "Brokers"} ${silent.join(", ")} did not answer.`;
}

/** What a list from the coordinators of that internal topic lacks, if anything. */
export function gapIn(
  answers: Answers<{ shardCount: number }>,
  topic: { partitions: readonly unknown[] } | undefined,
  things: string,
): string | null {
  const covered = [...answers.replies.values()].reduce((sum, { shardCount }) => sum + shardCount, 0);
  if (covered >= (topic?.partitions.length ?? 0)) return null;
  return `Some ${things} may be missing. ${silenceOf(answers) ?? "Their coordinator is away or still loading."}`;
}

function openPool(cluster: Cluster, pools: WeakMap<Cluster, ConnectionPool>): ConnectionPool {
  const pool = cluster.openPool();
  cluster.adopt({ close: async () => pool.close() });
  pools.set(cluster, pool);
  return pool;
}
