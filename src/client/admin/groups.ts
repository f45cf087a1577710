import { Errors } from "../../protocol/errors.ts";
import {
  CONSUMER_PROTOCOL_TYPE,
  type NamedPartitions,
  readAssignment,
} from "../../protocol/groups/consumer-protocol.ts";
import { ConsumerGroupDescribe } from "../../protocol/messages/consumer-group-describe.ts";
import { DeleteGroups } from "../../protocol/messages/delete-groups.ts";
import { DescribeGroups } from "../../protocol/messages/describe-groups.ts";
import { ListGroups } from "../../protocol/messages/list-groups.ts";
import type { Cluster } from "../cluster.ts";
import type { Connection } from "../connection.ts";
import { check } from "../errors.ts";
import { type CallOptions, sole } from "./asking.ts";
import { comparePartitions, compareText, type TopicPartition } from "./partitions.ts";

export interface GroupListing {
  readonly group: string;
  /** "classic", or "consumer" for KIP-848. Kafka also has "share" and "streams". */
  readonly type: string;
  /** Such as "Stable" or "Empty". Kafka before 2.6 does not list it. */
  readonly state: string;
}

export interface GroupMember {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly host: string;
  /** Empty for a member that is no consumer, such as a Connect worker. */
  readonly assignment: readonly TopicPartition[];
}

export interface GroupDescription extends GroupListing {
  readonly assignor: string;
  readonly members: readonly GroupMember[];
}

/** Runs `use` against the group's coordinator, until it throws no passing error. */
export function atCoordinator<T>(
  cluster: Cluster,
  group: string,
  options: CallOptions,
  use: (connection: Connection, limit: { timeoutMs: number }) => Promise<T>,
): Promise<T> {
  const limit = { timeoutMs: cluster.settings.requestTimeoutMs };
  return cluster.retry(() => cluster.coordinators.with("group", group, (it) => use(it, limit)), options);
}

/** Each broker knows only the groups that it coordinates. */
export function listGroups(cluster: Cluster, options: CallOptions): Promise<GroupListing[]> {
  return cluster.retry(async () => {
    const { brokers } = await cluster.describe([]);
    const found = new Map<string, GroupListing>();
    const ask = async ({ nodeId }: { nodeId: number }): Promise<void> => {
      const { error, groups } = await cluster.call(nodeId, ListGroups, {});
      check(error, `Broker ${nodeId} did not list its groups`);
      for (const { groupId: group, groupType, groupState } of groups) {
        found.set(group, { group, type: groupType.toLowerCase() || "classic", state: groupState });
      }
    };
    await Promise.all(brokers.map(ask));
    return [...found.values()].sort((a, b) => compareText(a.group, b.group));
  }, options);
}

export function describeGroup(cluster: Cluster, group: string, options: CallOptions): Promise<GroupDescription> {
  return atCoordinator(
    cluster,
    group,
    options,
    async (connection, limit) =>
      (await describeConsumerGroup(connection, group, limit)) ?? describeClassicGroup(connection, group, limit),
  );
}

/** Undefined if it is not of that kind. */
async function describeConsumerGroup(
  connection: Connection,
  group: string,
  limit: { timeoutMs: number },
): Promise<GroupDescription | undefined> {
  if (connection.versionOf(ConsumerGroupDescribe) === undefined) return undefined;
  const body = { groupIds: [group], includeAuthorizedOperations: false };
  const found = sole((await connection.call(ConsumerGroupDescribe, body, limit)).groups, group);
  if (found.error === Errors.GROUP_ID_NOT_FOUND || found.error === Errors.UNSUPPORTED_VERSION) return undefined;
  check(found.error, `Group ${group} cannot be described`, found.errorMessage);
  const members = found.members.map(({ memberId, instanceId, clientId, clientHost, assignment }) => {
    const named = assignment.topicPartitions.map(({ topicName, partitions }) => ({ topic: topicName, partitions }));
    return { memberId, instanceId, clientId, host: hostOf(clientHost), assignment: partitionsIn(named) };
  });
  return { group, type: "consumer", state: found.groupState, assignor: found.assignorName, members };
}

async function describeClassicGroup(
  connection: Connection,
  group: string,
  limit: { timeoutMs: number },
): Promise<GroupDescription> {
  const found = sole((await connection.call(DescribeGroups, { groups: [group] }, limit)).groups, group);
  // Before version 6, a group that does not exist is "Dead" with no error.
  const error = found.error || (found.groupState === "Dead" ? Errors.GROUP_ID_NOT_FOUND : Errors.NONE);
  check(error, `Group ${group} cannot be described`, found.errorMessage);
  const members = found.members.map(({ memberId, groupInstanceId, clientId, clientHost, memberAssignment }) => {
    const named = found.protocolType === CONSUMER_PROTOCOL_TYPE ? readAssignment(memberAssignment)?.assigned : [];
    const assignment = partitionsIn(named ?? []);
    return { memberId, instanceId: groupInstanceId, clientId, host: hostOf(clientHost), assignment };
  });
  return { group, type: "classic", state: found.groupState, assignor: found.protocolData, members };
}

/** Java writes an address with a slash before it. */
const hostOf = (clientHost: string): string => clientHost.replace(/^\//, "");

function partitionsIn(named: NamedPartitions): TopicPartition[] {
  return named
    .flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })))
    .sort(comparePartitions);
}

export function deleteGroup(cluster: Cluster, group: string, options: CallOptions): Promise<void> {
  return atCoordinator(cluster, group, options, async (connection, limit) => {
    const { error, errorMessage } = sole(
      (await connection.call(DeleteGroups, { groupsNames: [group] }, limit)).results,
      group,
    );
    check(error, `Group ${group} was not deleted`, errorMessage);
  });
}
