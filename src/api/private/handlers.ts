import type { Handler } from "../handler.ts";
import { actAs } from "./act-as.ts";
import { locateOffsets } from "./locate-offsets.ts";
import { reportBroker } from "./report-broker.ts";
import { reportGroups } from "./report-groups.ts";
import { reportPartitions } from "./report-partitions.ts";
import { reportTopics } from "./report-topics.ts";
import { reportTransactions } from "./report-transactions.ts";

/** What brokers ask of each other beyond Kafka's protocol. ApiVersions does not list these. */
export const PRIVATE_HANDLERS: readonly Handler[] = [
  actAs,
  locateOffsets,
  reportBroker,
  reportGroups,
  reportPartitions,
  reportTopics,
  reportTransactions,
];
