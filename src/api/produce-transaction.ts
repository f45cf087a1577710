import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import { isInternalTopic } from "../metadata/topic-names.ts";
import type { RequestOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { Produce } from "../protocol/messages/produce.ts";
import {
  baseSequenceOf,
  BATCH_HEADER_BYTES,
  isTransactional,
  MAGIC,
  magicOf,
  producerEpochOf,
  producerIdOf,
} from "../protocol/records/batch.ts";
import type { Partition } from "../replication/partition.ts";
import type { Access } from "../security/acl/access.ts";
import { NOT_IN_TRANSACTION } from "../transactions/pass.ts";
import type { Claim } from "../transactions/state.ts";
import type { Services } from "./services.ts";

/** Says, in the same tick as its append, whether a transactional batch may go into the partition. */
export type TransactionCheck = (partition: Partition, batch: Uint8Array) => Refusal | undefined;

const NO_ID = new Refusal(
  Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
  "A transactional batch needs a transactional id.",
);
const NO_PRODUCER_ID = new Refusal(Errors.INVALID_PRODUCER_ID_MAPPING, "A transactional batch needs a producer id.");
const TWO_PRODUCERS = new Refusal(Errors.INVALID_PRODUCER_ID_MAPPING, "A request holds one producer's batches alone.");

export const WITHOUT_TRANSACTION: TransactionCheck = () => NO_ID;

export type ProduceRight = "write topic" | "write transactional-id";

function isInTransaction(records: Uint8Array | null): records is Uint8Array {
  return (
    records !== null && records.length >= BATCH_HEADER_BYTES && magicOf(records) === MAGIC && isTransactional(records)
  );
}

/** An id that no batch of the request uses needs no right. */
export function mayTransact(
  id: string,
  { topicData }: RequestOf<typeof Produce>,
  access: Access<ProduceRight>,
): boolean {
  if (access.holds("write transactional-id", id)) return true;
  const isUsed = topicData.some(({ partitionData }) => partitionData.some(({ records }) => isInTransaction(records)));
  return !isUsed || access.may("write transactional-id", id);
}

/** Brings all the request's partitions into its transaction in one step. The batches are not yet known to be sound. */
export function enterTransaction(
  transactionalId: string,
  { topicData }: RequestOf<typeof Produce>,
  { replicas, transactions }: Services,
  version: number,
  access: Access<ProduceRight>,
): MaybePromise<TransactionCheck> {
  const sequences = new Map<Partition, number>();
  let claim: Claim | undefined;
  for (const { name, topicId, partitionData } of topicData) {
    const topic = replicas.topic(name, topicId);
    if (topic === undefined || isInternalTopic(topic.image.name) || !access.holds("write topic", topic.image.name))
      continue;
    for (const { index, records } of partitionData) {
      if (!isInTransaction(records)) continue;
      const partition = replicas.leader(topic, index);
      claim ??= { transactionalId, producerId: producerIdOf(records), producerEpoch: producerEpochOf(records) };
      if (typeof partition === "number" || sequences.has(partition) || !isBy(claim, records)) continue;
      sequences.set(partition, baseSequenceOf(records));
    }
  }
  if (claim === undefined) return () => NOT_IN_TRANSACTION;
  if (claim.producerId < 0) return () => NO_PRODUCER_ID;
  return andThen(transactions.gate.enterRecords(claim, version, sequences), (passes): TransactionCheck => {
    const byPartition = new Map(passes.map((pass) => [pass.partition, pass]));
    return (partition, batch) => {
      if (!isBy(claim, batch)) return TWO_PRODUCERS;
      const pass = byPartition.get(partition);
      // The partition came to this broker while the coordinator was being asked.
      return pass === undefined ? new Refusal(Errors.NOT_LEADER_OR_FOLLOWER) : pass.check();
    };
  });
}

function isBy({ producerId, producerEpoch }: Claim, batch: Uint8Array): boolean {
  return producerIdOf(batch) === producerId && producerEpochOf(batch) === producerEpoch;
}
