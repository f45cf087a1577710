import type { Host } from "../base/host.ts";
import type { Turn } from "../base/turn.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Member } from "../controller/member.ts";
import type { Groups } from "../groups/groups.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { ProducerIds } from "../metadata/producer-ids.ts";
import type { FetchSessions } from "../replication/fetch-sessions.ts";
import type { Replicas } from "../replication/replicas.ts";
import type { Authorizer } from "../security/acl/authorizer.ts";
import type { QuotaThrottler } from "../security/quotas/throttler.ts";
import type { TlsKeeper } from "../security/tls/keeper.ts";
import type { Authenticator } from "../security/sasl/identity.ts";
import type { Tiering } from "../tiering/tiering.ts";
import type { Transactions } from "../transactions/transactions.ts";
import type { Server } from "../transport/server.ts";
import type { Observer } from "./observer/observer.ts";

/** The parts of a running broker that handlers use. */
export interface Services {
  readonly nodeId: number;
  readonly host: Host;
  readonly turn: Turn;
  readonly config: LiveConfig;
  readonly metadata: ClusterMetadata;
  readonly authorizer: Authorizer;
  /** Undefined if no listener has TLS. */
  readonly tls: TlsKeeper | undefined;
  readonly quotas: QuotaThrottler;
  readonly member: Member;
  readonly server: Server;
  readonly authenticator: Authenticator;
  readonly producerIds: ProducerIds;
  readonly replicas: Replicas;
  readonly tiering: Tiering;
  readonly fetchSessions: FetchSessions;
  readonly groups: Groups;
  readonly transactions: Transactions;
  readonly observer: Observer;
}
