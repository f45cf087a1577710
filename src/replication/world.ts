import type { Host } from "../base/host.ts";
import type { Turn } from "../base/turn.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Stores } from "../log/stores.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { Tier } from "./tier.ts";

/** What the parts of replication have in common. */
export interface ReplicationWorld {
  readonly host: Host;
  readonly turn: Turn;
  readonly nodeId: number;
  readonly config: LiveConfig;
  readonly metadata: ClusterMetadata;
  readonly stores: Stores;
  readonly tier: Tier;
  /** Of this start, once it has registered. */
  brokerEpoch(): number;
}
