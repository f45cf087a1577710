// One of Kafka's log directories, or its metadata directory: whose it is, and what its small files say.
import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { readFile } from "../../base/files.ts";
import { fromFile } from "../../config/sources.ts";
import { partitionDirectoryName } from "../../log/names.ts";
import { ImportError } from "../findings.ts";

export const METADATA_FOLDER = "__cluster_metadata-0";

export interface LogDir {
  readonly path: string;
  readonly clusterId: string;
  readonly nodeId: number;
  readonly names: readonly string[];
  readonly wasStoppedCleanly: boolean;
  /** These two go by the name of a partition's folder. */
  readonly startOffsets: ReadonlyMap<string, number>;
  readonly syncedOffsets: ReadonlyMap<string, number>;
}

/** One partition's folder. */
export interface KafkaLog {
  readonly path: string;
  /** 0 unless the checkpoint has it: then the first segment tells. */
  readonly startOffset: number;
  /** Kafka's recovery point. Bad bytes before it are damage, and later ones may be an unfinished write. */
  readonly syncedOffset: number;
  readonly wasStoppedCleanly: boolean;
}

export async function readLogDir(disk: Disk, path: string): Promise<LogDir> {
  const names = disk.list(path).sort();
  const name = join(path, "meta.properties");
  const bytes = await readFile(disk, name);
  if (bytes === undefined) {
    throw new ImportError(
      `${path} has no meta.properties. Give the directories of Kafka's log.dirs and metadata.log.dir.`,
    );
  }
  const properties = new Map(fromFile({ name, bytes }).map((it) => [it.name, it.text]));
  if (properties.get("version") === "0") {
    throw new ImportError(
      `${path} is from a Kafka that keeps its topics in ZooKeeper. Move it to KRaft first, or use MirrorMaker 2.`,
    );
  }
  const [clusterId, nodeId = ""] = [properties.get("cluster.id"), properties.get("node.id")];
  if (properties.get("version") !== "1" || !clusterId || !/^\d+$/.test(nodeId)) {
    throw new ImportError(`${name} must have version=1, cluster.id and node.id.`);
  }
  return {
    path,
    clusterId,
    nodeId: Number(nodeId),
    names,
    wasStoppedCleanly: names.includes(".kafka_cleanshutdown"),
    startOffsets: await readOffsets(disk, join(path, "log-start-offset-checkpoint")),
    syncedOffsets: await readOffsets(disk, join(path, "recovery-point-offset-checkpoint")),
  };
}

export function logIn(directory: LogDir, name: string): KafkaLog {
  return {
    path: join(directory.path, name),
    startOffset: directory.startOffsets.get(name) ?? 0,
    syncedOffset: directory.syncedOffsets.get(name) ?? 0,
    wasStoppedCleanly: directory.wasStoppedCleanly,
  };
}

/** A version, a count, and a line for each partition. Kafka makes the file empty before it first writes it. */
async function readOffsets(disk: Disk, path: string): Promise<Map<string, number>> {
  const text = (await readFile(disk, path))?.toString().trim() || "0\n0";
  const [version, count, ...lines] = text.split(/\s*\n/);
  const entries = lines.flatMap((line): [string, number][] => {
    const [, topic, partition, offset] = /^(\S+) (\d+) (-?\d+)$/.exec(line) ?? [];
    return topic === undefined ? [] : [[partitionDirectoryName(topic, Number(partition)), Number(offset)]];
  });
  if (version !== "0" || Number(count) !== lines.length || entries.length !== lines.length) {
    throw new ImportError(`${path} is damaged. Start Kafka and stop it cleanly, which writes the file anew.`);
  }
  return new Map(entries);
}
