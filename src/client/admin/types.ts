// The admin's public types.
export type { Acl, AclFilter, AclOperation, AclResourceType } from "../../protocol/acls.ts";
export type { NewAcl } from "./acls.ts";
export type { Admin } from "./admin.ts";
export type { CallOptions } from "./asking.ts";
export type { BrokerDescription, ClusterDescription } from "./brokers.ts";
export type { ConfigEdits, ConfigEntry, ConfigResource } from "./configs.ts";
export type { Election, ElectionKind } from "./elections.ts";
export type { PartitionLag } from "./group-offsets.ts";
export type { GroupDescription, GroupListing, GroupMember } from "./groups.ts";
export type { LogDir, LogDirsOptions, StoredReplica } from "./log-dirs.ts";
export type { ListOffsetsOptions, OffsetTarget, PartitionOffset } from "./offsets.ts";
export type { Quota, QuotaChange, QuotaEntity } from "./quotas.ts";
export type { Reassignment, ReassignOptions, ReplicaTarget } from "./reassignments.ts";
export type {
  ChangeOptions,
  CreatedTopic,
  DeleteOptions,
  NewTopic,
  PartitionDescription,
  TopicDescription,
} from "./topics.ts";
export type { PasswordOptions, UserDescription, UserOptions } from "./users.ts";
