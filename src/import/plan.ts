// Reads all but the records, and decides what the new directory will hold.
import { join } from "node:path";
import { forEachLimited } from "../base/concurrency.ts";
import type { Disk } from "../base/disk.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { SettingTexts } from "../config/setting.ts";
import { turnsTieringOn } from "../config/tier-rules.ts";
import type { TopicSettings } from "../config/topic-settings.ts";
import type { LogId } from "../log/directory/partition-directory.ts";
import { partitionDirectoryName } from "../log/names.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { checkTopicName } from "../metadata/topic-names.ts";
import { ResourceType } from "../protocol/config-codes.ts";
import { accessRecords } from "./access.ts";
import { reviewCoordinatorLog } from "./coordinators.ts";
import { type Findings, ImportError } from "./findings.ts";
import type { ClusterState, KafkaTopic } from "./kafka/cluster-state.ts";
import { type LogDir, METADATA_FOLDER, readLogDir } from "./kafka/log-dir.ts";
import { readKraftMetadata } from "./kafka/metadata-log.ts";
import { type Replica, Replicas } from "./replicas.ts";
import { brokerAndGroupSettings, topicSettings } from "./settings.ts";

/** What they hold means nothing without the Kafka feature that wrote it. */
const KAFKAS_OWN_TOPICS = new Set(["__share_group_state", "__remote_log_metadata"]);
/** As many as Node has threads for files. */
export const LANES = 4;

export interface PlannedPartition {
  readonly id: LogId;
  readonly settings: TopicSettings;
  readonly leaderEpoch: number;
  /** Undefined if it starts empty. */
  replica: Replica | undefined;
}

export interface PlannedTopic extends Pick<KafkaTopic, "id" | "name"> {
  readonly configs: SettingTexts;
  readonly partitions: readonly PlannedPartition[];
}

export interface Plan {
  readonly clusterId: string;
  readonly nextProducerId: number;
  readonly topics: readonly PlannedTopic[];
  readonly partitions: readonly PlannedPartition[];
  /** All of the metadata that is not about topics. */
  readonly records: readonly MetadataRecord[];
  readonly sizeBytes: number;
  readonly segmentCount: number;
}

export async function planImport(
  disk: Disk,
  paths: readonly string[],
  config: LiveConfig,
  findings: Findings,
): Promise<Plan> {
  const directories = await Promise.all(paths.map((path) => readLogDir(disk, path)));
  const { clusterId, nodeId, path } = directories[0]!;
  const stranger = directories.find((it) => it.clusterId !== clusterId);
  if (stranger !== undefined) throw new ImportError(`${path} and ${stranger.path} belong to different Kafka clusters.`);
  const ownId = config.broker["node.id"];
  if (ownId !== nodeId)
    findings.note("The broker's node.id changes, unless --config or --override sets it", `from ${nodeId} to ${ownId}`);
  const state = await newestMetadata(disk, directories);
  const records = [
    ...brokerAndGroupSettings(state, nodeId, config, findings),
    ...accessRecords(state, config, findings),
  ];
  for (const type of state.unknownTypes) findings.note("Metadata records of unknown types are left out", String(type));

  const replicas = new Replicas(disk, directories, findings);
  const topics: PlannedTopic[] = [];
  const others = new Set<number>();
  for (const topic of state.topics.values()) {
    if (KAFKAS_OWN_TOPICS.has(topic.name))
      topic.partitions.forEach((_, i) => replicas.take(partitionDirectoryName(topic.name, i)));
    else topics.push(planTopic(topic, state, config, findings));
    for (const { isr } of topic.partitions) for (const id of isr) others.add(id);
  }
  const partitions = topics.flatMap((topic) => topic.partitions);
  await forEachLimited(partitions, LANES, async (partition) => {
    const { topic, topicId, partition: index } = partition.id;
    const replica = (partition.replica = await replicas.claim(
      partition.id,
      state.topics.get(topicId)!.partitions[index]!,
    ));
    if (replica === undefined) return;
    const localStart = replica.segments[0]?.baseOffset ?? 0;
    if (
      turnsTieringOn(state.settingsOf(ResourceType.TOPIC).get(topic) ?? new Map()) &&
      replica.startOffset < localStart
    ) {
      const range = `offsets ${replica.startOffset} to ${localStart - 1}`;
      findings.loss(
        "Records that are only in Kafka's tiered storage",
        `${partitionDirectoryName(topic, index)} (${range})`,
      );
    }
    await reviewCoordinatorLog(disk, topic, replica, findings);
  });
  replicas.noteUnclaimed();
  for (const id of [...others].filter((other) => !directories.some((it) => it.nodeId === other))) {
    findings.note(
      "Other brokers were still in sync; whatever they took after these directories were last written is not here",
      String(id),
    );
  }
  const segments = partitions.flatMap(({ replica }) => replica?.segments ?? []);
  const sizeBytes = segments.reduce((sum, segment) => sum + segment.sizeBytes, 0);
  return {
    clusterId,
    nextProducerId: state.nextProducerId,
    topics,
    partitions,
    records,
    sizeBytes,
    segmentCount: segments.length,
  };
}

/** Every broker and controller has a copy of the metadata log. As in Raft, a later epoch counts before length. */
async function newestMetadata(disk: Disk, directories: readonly LogDir[]): Promise<ClusterState> {
  const holders = directories.filter(({ names }) => names.includes(METADATA_FOLDER));
  const copies = await Promise.all(holders.map(({ path }) => readKraftMetadata(disk, join(path, METADATA_FOLDER))));
  const [newest] = copies.sort((a, b) => b.epoch - a.epoch || b.endOffset - a.endOffset);
  if (newest !== undefined && newest.endOffset > 0) return newest.state;
  throw new ImportError(
    `None of the directories has metadata in ${METADATA_FOLDER}. Add Kafka's metadata.log.dir, which is the first of log.dirs unless it is set.`,
  );
}

function planTopic(
  { id, name, partitions }: KafkaTopic,
  state: ClusterState,
  config: LiveConfig,
  findings: Findings,
): PlannedTopic {
  if (
    checkTopicName(name) !== undefined ||
    partitions.length === 0 ||
    Object.keys(partitions).length < partitions.length
  ) {
    throw new ImportError(
      `Kafka's metadata has a topic ${JSON.stringify(name)} with a bad name or missing partitions.`,
    );
  }
  const configs = topicSettings(name, state.settingsOf(ResourceType.TOPIC).get(name) ?? new Map(), config, findings);
  const settings = config.topic(configs);
  const planned = partitions.map(({ leaderEpoch }, partition) => ({
    id: { topic: name, topicId: id, partition },
    settings,
    leaderEpoch,
    replica: undefined,
  }));
  return { id, name, configs, partitions: planned };
}
