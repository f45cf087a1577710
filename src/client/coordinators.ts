import { FindCoordinator } from "../protocol/messages/find-coordinator.ts";
import type { Connection } from "./connection.ts";
import { check, hasCode } from "./errors.ts";
import type { MetadataCache } from "./metadata.ts";
import type { ConnectionPool } from "./pool.ts";

const KEY_TYPES = { group: 0, transaction: 1 };
/** An admin may ask after any number of groups. */
const MAX_REMEMBERED = 10_000;

export type CoordinatorKind = keyof typeof KEY_TYPES;

interface Lookups {
  readonly connections: ConnectionPool;
  readonly metadata: MetadataCache;
}

/** Which broker coordinates each group and each transactional id. */
export class Coordinators {
  readonly #cluster: Lookups;
  readonly #nodeIds = new Map<string, number>();
  #isInDoubt = false;

  constructor(cluster: Lookups) {
    this.#cluster = cluster;
  }

  /** One attempt, unless it is known. */
  async find(kind: CoordinatorKind, key: string): Promise<number> {
    const known = this.#nodeIds.get(`${kind} ${key}`);
    if (known !== undefined) return known;
    const { connections, metadata } = this.#cluster;
    const body = { key, keyType: KEY_TYPES[kind], coordinatorKeys: [key] };
    const { response, connection } = await connections.lookUp(FindCoordinator, body, this.#isInDoubt);
    const found = response.coordinators[0] ?? response;
    this.#isInDoubt = found.error !== 0;
    check(found.error, `No coordinator was found for ${kind} ${key}`, found.errorMessage);
    metadata.source = connection.address;
    metadata.noteBroker(found);
    if (this.#nodeIds.size >= MAX_REMEMBERED) this.#nodeIds.clear();
    this.#nodeIds.set(`${kind} ${key}`, found.nodeId);
    return found.nodeId;
  }

  forget(kind: CoordinatorKind, key: string): void {
    this.#isInDoubt = true;
    this.#nodeIds.delete(`${kind} ${key}`);
  }

  /** One attempt at `use`. If it throws an error that casts doubt on the coordinator, the next looks for it anew. */
  async with<T>(
    kind: CoordinatorKind,
    key: string,
    use: (connection: Connection) => Promise<T>,
    pool = this.#cluster.connections,
  ): Promise<T> {
    const nodeId = await this.find(kind, key);
    try {
      return await use(await pool.get(nodeId));
    } catch (error) {
      const isGone =
        hasCode(error, "NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE", "BROKER_NOT_AVAILABLE", "REQUEST_TIMED_OUT") ||
        hasCode(error, "CONNECTION_FAILED", "CONNECTION_LOST", "ADVERTISED_ADDRESS_UNREACHABLE");
      if (isGone) this.forget(kind, key);
      throw error;
    }
  }
}
