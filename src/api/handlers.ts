import { addOffsetsToTxn } from "./add-offsets-to-txn.ts";
import { addPartitionsToTxn } from "./add-partitions-to-txn.ts";
import { alterConfigs } from "./alter-configs.ts";
import { alterReplicaLogDirs } from "./alter-replica-log-dirs.ts";
import { createPartitions } from "./create-partitions.ts";
import { createTopics } from "./create-topics.ts";
import { deleteRecords } from "./delete-records.ts";
import { deleteTopics } from "./delete-topics.ts";
import { describeCluster } from "./describe-cluster.ts";
import { describeConfigs } from "./describe-configs.ts";
import { describeLogDirs } from "./describe-log-dirs.ts";
import { describeProducers } from "./describe-producers.ts";
import { describeTopicPartitions } from "./describe-topic-partitions.ts";
import { describeTransactions } from "./describe-transactions.ts";
import { endTxn } from "./end-txn.ts";
import { fetch } from "./fetch.ts";
import { findCoordinator } from "./find-coordinator.ts";
import { incrementalAlterConfigs } from "./incremental-alter-configs.ts";
import { initProducerId } from "./init-producer-id.ts";
import { listConfigResources } from "./list-config-resources.ts";
import { listOffsets } from "./list-offsets.ts";
import { listTransactions } from "./list-transactions.ts";
import { metadata } from "./metadata.ts";
import { offsetForLeaderEpoch } from "./offset-for-leader-epoch.ts";
import { produce } from "./produce.ts";
import { writeTxnMarkers } from "./write-txn-markers.ts";
import { apiVersions } from "./api-versions.ts";
import type { Handler } from "./handler.ts";

const served: readonly Handler[] = [
  addOffsetsToTxn,
  addPartitionsToTxn,
  alterConfigs,
  alterReplicaLogDirs,
  createPartitions,
  createTopics,
  deleteRecords,
  deleteTopics,
  describeCluster,
  describeConfigs,
  describeLogDirs,
  describeProducers,
  describeTopicPartitions,
  describeTransactions,
  endTxn,
  fetch,
  findCoordinator,
  incrementalAlterConfigs,
  initProducerId,
  listConfigResources,
  listOffsets,
  listTransactions,
  metadata,
  offsetForLeaderEpoch,
  produce,
  writeTxnMarkers,
];

/** Every API that the broker serves. This one list drives both dispatch and ApiVersions. */
export const HANDLERS: readonly Handler[] = [...served, apiVersions(served.map((handler) => handler.api))];
