import { InitProducerId } from "../../protocol/messages/init-producer-id.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import type { Cluster } from "../cluster.ts";
import { check, TailraceError } from "../errors.ts";
import { backoffMs } from "../waiting.ts";
import type { Claim } from "./batch.ts";
import { type Lane, NO_CLAIM } from "./lane.ts";

/** Under whose id and epoch batches are sent. */
export interface Identity {
  readonly maxProduceVersion: number;
  /** Undefined if the lane must wait, in which case it wakes the sender later. An error fails the lane's batches. */
  claimFor(lane: Lane): Claim | TailraceError | undefined;
  /** The claim is of no more use. */
  discard(claim: Claim): void;
}

/** For `acks` of 0 and 1. */
export const ANONYMOUS: Identity = { maxProduceVersion: Produce.maxVersion, claimFor: () => NO_CLAIM, discard() {} };

/** A producer id, asked for at first need. */
export class IdempotentIdentity implements Identity {
  readonly maxProduceVersion: number = Produce.maxVersion;
  readonly #cluster: Cluster;
  readonly #wake: () => void;
  #claim: Claim | undefined;
  /** Another cluster at the same address may have given the same id to someone else. */
  #clusterId: string | null = null;
  #isAsking = false;
  #failure: TailraceError | undefined;
  #failures = 0;
  #retryAtMs = 0;

  constructor(cluster: Cluster, wake: () => void) {
    this.#cluster = cluster;
    this.#wake = wake;
  }

  claimFor(lane: Lane): Claim | TailraceError | undefined {
    if (this.#claim !== undefined && this.#clusterId === this.#cluster.metadata.clusterId) return this.#claim;
    lane.lastError = this.#failure ?? lane.lastError;
    if (this.#cluster.host.clock.elapsedMs() < this.#retryAtMs) {
      return this.#failure!.retriable ? undefined : this.#failure;
    }
    if (!this.#isAsking) void this.#ask();
    return undefined;
  }

  discard(claim: Claim): void {
    if (claim === this.#claim) this.#claim = undefined;
  }

  async #ask(): Promise<void> {
    const { host, metadata, connections } = this.#cluster;
    const { clusterId } = metadata;
    this.#isAsking = true;
    try {
      const body = { transactionalId: null, transactionTimeoutMs: -1 };
      const { response } = await connections.lookUp(InitProducerId, body, this.#failures > 0);
      const { error, producerId, producerEpoch } = response;
      check(error, "The producer was given no id");
      this.#claim = { producerId, producerEpoch };
      this.#clusterId = clusterId;
      this.#failure = undefined;
      this.#failures = 0;
    } catch (error) {
      this.#failure = error as TailraceError;
      this.#retryAtMs = host.clock.elapsedMs() + backoffMs(host, ++this.#failures);
    }
    this.#isAsking = false;
    this.#wake();
  }
}
