import { Errors, Refusal } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import type { Producer } from "./state.ts";

export const NOT_IN_TRANSACTION = new Refusal(
  Errors.INVALID_TXN_STATE,
  "The partition is not in the producer's open transaction.",
);

/** A producer's leave to write to one partition in its transaction. A marker for that producer ends it. */
export class Pass {
  readonly partition: Partition;
  /** Set if leave was not given. */
  refusal: Refusal | undefined = undefined;
  readonly #producer: Producer;
  /** Where the log ended when the coordinator was asked. */
  #askedAtOffset = -1;
  #askedInEpoch = -1;

  constructor(partition: Partition, producer: Producer) {
    this.partition = partition;
    this.#producer = producer;
  }

  get needsCoordinator(): boolean {
    return this.refusal === undefined && this.check() === NOT_IN_TRANSACTION;
  }

  /** Call just before asking the coordinator. */
  renew(): void {
    this.#askedAtOffset = this.partition.log.endOffset;
    this.#askedInEpoch = this.partition.state.leaderEpoch;
  }

  /** Call in the same tick as the append. */
  check(): Refusal | undefined {
    if (this.refusal !== undefined) return this.refusal;
    const { producerId, producerEpoch } = this.#producer;
    const { producers } = this.partition.log;
    const known = producers.get(producerId);
    if (known?.epoch === producerEpoch && producers.transactions?.of(producerId) !== undefined) return undefined;
    // Under another leader the log may have been cut, so offsets would say nothing.
    const isUnchanged =
      this.#askedInEpoch === this.partition.state.leaderEpoch && (known?.lastOffset ?? -1) < this.#askedAtOffset;
    return producers.checkEpoch(producerId, producerEpoch) ?? (isUnchanged ? undefined : NOT_IN_TRANSACTION);
  }
}
