import type { Acl, AclFilter } from "../../protocol/acls.ts";
import type { Cluster } from "../cluster.ts";
import { createAcls, deleteAcls, listAcls, type NewAcl } from "./acls.ts";
import type { CallOptions } from "./asking.ts";
import { type ClusterDescription, describeCluster, removeBroker } from "./brokers.ts";
import { alterConfigs, type ConfigEdits, type ConfigEntry, type ConfigResource, describeConfigs } from "./configs.ts";
import { type Election, type ElectionKind, electLeaders } from "./elections.ts";
import { deleteGroupOffsets, groupLag, groupOffsets, type PartitionLag, setGroupOffsets } from "./group-offsets.ts";
import { deleteGroup, describeGroup, type GroupDescription, type GroupListing, listGroups } from "./groups.ts";
import { describeLogDirs, type LogDir, type LogDirsOptions, moveToLogDir } from "./log-dirs.ts";
import {
  deleteRecords,
  listOffsets,
  type ListOffsetsOptions,
  type OffsetTarget,
  type PartitionOffset,
} from "./offsets.ts";
import type { TopicPartition } from "./partitions.ts";
import { alterQuotas, describeQuotas, type Quota, type QuotaChange, type QuotaEntity } from "./quotas.ts";
import {
  cancelReassignments,
  listReassignments,
  reassign,
  type Reassignment,
  type ReassignOptions,
  type ReplicaTarget,
} from "./reassignments.ts";
import { clearThrottles } from "./throttles.ts";
import {
  type ChangeOptions,
  type CreatedTopic,
  createTopics,
  type DeleteOptions,
  deleteTopics,
  describeTopics,
  growTopics,
  type NewTopic,
  type TopicDescription,
} from "./topics.ts";
import {
  deleteUser,
  describeUsers,
  type PasswordOptions,
  setPassword,
  type UserDescription,
  type UserOptions,
} from "./users.ts";

/** A call that takes several items sees each through, and then throws the first failure, which names its item. */
export class Admin {
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** The names of the topics, without the brokers' own. */
  async listTopics(options: CallOptions = {}): Promise<string[]> {
    return (await describeTopics(this.#cluster, undefined, options))
      .filter((it) => !it.isInternal)
      .map((it) => it.name);
  }

  /** Those topics in that order, or all by name. */
  describeTopics(names?: readonly string[], options: CallOptions = {}): Promise<TopicDescription[]> {
    return describeTopics(this.#cluster, names, options);
  }

  /** Returns those that it made, once the brokers know them. */
  createTopics(
    topics: readonly NewTopic[],
    options: ChangeOptions & { readonly ifNotExists?: boolean } = {},
  ): Promise<CreatedTopic[]> {
    return createTopics(this.#cluster, topics, options);
  }

  /** `partitions` is the new total. */
  growTopics(
    topics: readonly { readonly name: string; readonly partitions: number }[],
    options: ChangeOptions = {},
  ): Promise<void> {
    return growTopics(this.#cluster, topics, options);
  }

  /** Returns those that it deleted. */
  deleteTopics(names: readonly string[], options: DeleteOptions = {}): Promise<string[]> {
    return deleteTopics(this.#cluster, names, options);
  }

  /** Each resource's settings: all of them, or those in `names`. */
  describeConfigs(
    resources: readonly ConfigResource[],
    options: CallOptions & { readonly names?: readonly string[] } = {},
  ): Promise<ConfigEntry[][]> {
    return describeConfigs(this.#cluster, resources, options);
  }

  /** A resource's edits take effect together or not at all. Its other settings stay. */
  alterConfigs(changes: readonly (ConfigResource & ConfigEdits)[], options: ChangeOptions = {}): Promise<void> {
    return alterConfigs(this.#cluster, changes, options);
  }

  /** The quotas of every entity that has the filter's names, or all. */
  describeQuotas(filter: QuotaEntity = {}, options: CallOptions = {}): Promise<Quota[]> {
    return describeQuotas(this.#cluster, filter, options);
  }

  /** An entity's changes take effect together or not at all. Its other quotas stay. */
  alterQuotas(changes: readonly QuotaChange[], options: ChangeOptions = {}): Promise<void> {
    return alterQuotas(this.#cluster, changes, options);
  }

  listOffsets(
    partitions: readonly TopicPartition[],
    target: OffsetTarget,
    options: ListOffsetsOptions = {},
  ): Promise<PartitionOffset[]> {
    return listOffsets(this.#cluster, partitions, target, options);
  }

  /** Deletes the records before those offsets. Returns where each partition now starts. */
  deleteRecords(before: readonly PartitionOffset[], options: CallOptions = {}): Promise<PartitionOffset[]> {
    return deleteRecords(this.#cluster, before, options);
  }

  listGroups(options: CallOptions = {}): Promise<GroupListing[]> {
    return listGroups(this.#cluster, options);
  }

  describeGroup(group: string, options: CallOptions = {}): Promise<GroupDescription> {
    return describeGroup(this.#cluster, group, options);
  }

  /** It must have no members. */
  deleteGroup(group: string, options: CallOptions = {}): Promise<void> {
    return deleteGroup(this.#cluster, group, options);
  }

  /** Where the group will go on. Empty for a group that does not exist. */
  groupOffsets(group: string, options: CallOptions = {}): Promise<PartitionOffset[]> {
    return groupOffsets(this.#cluster, group, options);
  }

  /** The group must have no members. It is made if it does not exist. */
  setGroupOffsets(group: string, offsets: readonly PartitionOffset[], options: CallOptions = {}): Promise<void> {
    return setGroupOffsets(this.#cluster, group, offsets, options);
  }

  /** No member may subscribe to those topics. */
  deleteGroupOffsets(group: string, partitions: readonly TopicPartition[], options: CallOptions = {}): Promise<void> {
    return deleteGroupOffsets(this.#cluster, group, partitions, options);
  }

  /** For each partition that the group has an offset in, or is assigned. */
  groupLag(group: string, options: CallOptions = {}): Promise<PartitionLag[]> {
    return groupLag(this.#cluster, group, options);
  }

  describeLogDirs(options: LogDirsOptions = {}): Promise<LogDir[]> {
    return describeLogDirs(this.#cluster, options);
  }

  /** Starts moving a broker's replicas to another of its directories. */
  moveToLogDir(
    nodeId: number,
    path: string,
    partitions: readonly TopicPartition[],
    options: CallOptions = {},
  ): Promise<void> {
    return moveToLogDir(this.#cluster, nodeId, path, partitions, options);
  }

  /** Starts moving partitions to other brokers. Each is in `listReassignments` until it is done. */
  reassign(targets: readonly ReplicaTarget[], options: ReassignOptions = {}): Promise<void> {
    return reassign(this.#cluster, targets, options);
  }

  listReassignments(options: CallOptions = {}): Promise<Reassignment[]> {
    return listReassignments(this.#cluster, options);
  }

  /** Of those partitions, or of all. Returns those that were moving. */
  cancelReassignments(partitions?: readonly TopicPartition[], options: CallOptions = {}): Promise<TopicPartition[]> {
    return cancelReassignments(this.#cluster, partitions, options);
  }

  /** Removes the rates of every broker that is up, and the lists of those topics or of all. */
  clearThrottles(topics?: readonly string[], options: CallOptions = {}): Promise<void> {
    return clearThrottles(this.#cluster, topics, options);
  }

  /** For those partitions, or for all that need it. */
  electLeaders(
    kind: ElectionKind,
    partitions?: readonly TopicPartition[],
    options: CallOptions = {},
  ): Promise<Election[]> {
    return electLeaders(this.#cluster, kind, partitions, options);
  }

  /** Returns them with their defaults filled in. One that exists already is no error. */
  createAcls(acls: readonly NewAcl[], options: CallOptions = {}): Promise<Acl[]> {
    return createAcls(this.#cluster, acls, options);
  }

  listAcls(filter: AclFilter = {}, options: CallOptions = {}): Promise<Acl[]> {
    return listAcls(this.#cluster, filter, options);
  }

  /** Deletes all that any of the filters selects, and returns those. Each has a field, and none that is undefined. */
  deleteAcls(filters: readonly AclFilter[], options: CallOptions = {}): Promise<Acl[]> {
    return deleteAcls(this.#cluster, filters, options);
  }

  /** Those SCRAM users, or all, by name. */
  describeUsers(names?: readonly string[], options: CallOptions = {}): Promise<UserDescription[]> {
    return describeUsers(this.#cluster, names, options);
  }

  /** Creates the SCRAM user if it does not exist. */
  setPassword(user: string, password: string, options: PasswordOptions = {}): Promise<void> {
    return setPassword(this.#cluster, user, password, options);
  }

  /** Its open connections stay until their sessions end. */
  deleteUser(user: string, options: UserOptions = {}): Promise<void> {
    return deleteUser(this.#cluster, user, options);
  }

  describeCluster(options: CallOptions = {}): Promise<ClusterDescription> {
    return describeCluster(this.#cluster, options);
  }

  /** Drops a broker's registration. Move its replicas away and stop it first. */
  removeBroker(nodeId: number, options: CallOptions = {}): Promise<void> {
    return removeBroker(this.#cluster, nodeId, options);
  }
}
