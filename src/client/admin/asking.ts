// Requests that carry many items, each with an outcome of its own.
import { entryOf } from "../../base/maps.ts";
import { Errors } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import { brokerError, invalidArgument, isRetriable, TailraceError } from "../errors.ts";

export interface CallOptions {
  /** Stops the waiting. A change that has been sent may still happen. */
  readonly signal?: AbortSignal;
}

export type Target = number | "any";

/** Kafka's controller writes at most 10,000 records for one request. */
const RECORDS_PER_REQUEST = 10_000;
const ITEMS_PER_REQUEST = 1000;

export interface Inquiry<Item, Answer, Outcome> {
  /** Names an item. */
  keyOf(item: Item): string;
  /** The most records that the controller writes for an item, where that can be many. */
  recordsOf?(item: Item): number;
  /** Runs before each round. */
  prepare?(items: Item[]): Promise<unknown>;
  /** By default, whoever can change the cluster's metadata. */
  route?(item: Item): Target | Promise<Target>;
  /** One request. Returns the answers by their items' names. */
  ask(target: Target, items: Item[]): Promise<(readonly [key: string, answer: Answer])[]>;
  /** Throws if the item failed. */
  read(answer: Answer, item: Item): Outcome;
}

/**
 * The items' outcomes, in their order. Only those that failed in a passing way are sent again. If any fails for good,
 * the others are still seen through, and then the first failure is thrown.
 */
export async function askEach<Item, Answer, Outcome>(
  cluster: Cluster,
  items: readonly Item[],
  { signal }: CallOptions,
  inquiry: Inquiry<Item, Answer, Outcome>,
): Promise<Outcome[]> {
  const keys = items.map((item) => inquiry.keyOf(item));
  const pending = new Map<string, Item>();
  for (const [at, key] of keys.entries()) {
    if (pending.has(key)) throw invalidArgument(`The call names ${key} twice.`);
    pending.set(key, items[at]!);
  }
  const [outcomes, errors] = [new Map<string, Outcome>(), new Map<string, unknown>()];
  const fail = (key: string, error: unknown): void => {
    errors.set(key, error);
    if (!isRetriable(error)) pending.delete(key);
  };

  const send = async (target: Target, part: [string, Item][]): Promise<void> => {
    const asked = inquiry.ask(
      target,
      part.map(([, item]) => item),
    );
    const answers = await asked.then(
      (entries) => new Map(entries),
      (error) => part.forEach(([key]) => fail(key, error)),
    );
    for (const [key, item] of answers ? part : []) {
      try {
        if (!answers!.has(key)) throw leftOut(key);
        outcomes.set(key, inquiry.read(answers!.get(key)!, item));
        pending.delete(key);
      } catch (error) {
        fail(key, error);
      }
    }
  };

  /** One that is too large by itself goes alone, for the broker to judge. */
  const fittingCount = (entries: readonly [string, Item][]): number => {
    let records = 0;
    const over = entries.findIndex(([, item], at) => {
      records += inquiry.recordsOf?.(item) ?? 1;
      return at === ITEMS_PER_REQUEST || (at > 0 && records > RECORDS_PER_REQUEST);
    });
    return over < 0 ? entries.length : over;
  };

  const round = async (failures: number): Promise<void> => {
    if (pending.size > 0) await inquiry.prepare?.([...pending.values()]);
    const routes = new Map<Target, [string, Item][]>();
    for (const [key, item] of pending) {
      try {
        const target = inquiry.route ? await inquiry.route(item) : changer(cluster, failures);
        entryOf(routes, target, () => []).push([key, item]);
      } catch (error) {
        fail(key, error);
      }
    }
    const sendAll = async ([target, entries]: [Target, [string, Item][]]): Promise<void> => {
      while (entries.length > 0 && !signal?.aborted) await send(target, entries.splice(0, fittingCount(entries)));
    };
    await Promise.all([...routes].map(sendAll));
    for (const key of pending.keys()) throw errors.get(key);
  };

  await cluster.retry(round, { signal });
  return keys.map((key) => {
    if (!outcomes.has(key)) throw errors.get(key);
    return outcomes.get(key)!;
  });
}

/** The answer to a request that named one item. */
export function sole<Answer>(answers: readonly Answer[], key: string): Answer {
  if (answers.length === 0) throw leftOut(key);
  return answers[0]!;
}

function leftOut(key: string): TailraceError {
  return new TailraceError("MALFORMED_RESPONSE", `The broker's answer leaves out ${key}.`);
}

/** Any broker takes a change, except in a Kafka that runs on ZooKeeper: so every other try goes to the controller. */
export function changer(cluster: Cluster, failures: number): Target {
  if (failures % 2 === 0) return "any";
  cluster.refresh([]).catch(() => {});
  const { brokers, controllerId } = cluster.metadata;
  return brokers.has(controllerId) ? controllerId : "any";
}

/** A broker that is named by the caller and is not there is a mistake, and is not waited for. */
export async function liveBroker(cluster: Cluster, nodeId: number): Promise<number> {
  if (!cluster.metadata.brokers.has(nodeId)) await cluster.refresh([]);
  if (cluster.metadata.brokers.has(nodeId)) return nodeId;
  const live = [...cluster.metadata.brokers.keys()].sort((a, b) => a - b).join(", ");
  const message = `There is no broker ${nodeId} among those that are up: ${live}.`;
  throw new TailraceError("BROKER_NOT_AVAILABLE", message, { retriable: false });
}

/** How long a broker may work on a change: short enough for its answer to arrive in time. */
export function workTimeoutMs(cluster: Cluster): number {
  return Math.ceil(cluster.settings.requestTimeoutMs * 0.8);
}

export interface Verdict {
  readonly error: number;
  readonly errorMessage?: string | null;
}

/** As `check`, but a topic that does not exist is a final answer. */
export function demand({ error, errorMessage }: Verdict, failed: string): void {
  if (error === Errors.NONE) return;
  const failure = brokerError(error, failed, errorMessage);
  if (error !== Errors.UNKNOWN_TOPIC_OR_PARTITION) throw failure;
  throw new TailraceError(failure.code, failure.message, { retriable: false });
}
