// Which folder each partition is copied from.
import { join } from "node:path";
import type { Disk } from "../base/disk.ts";
import { readFile } from "../base/files.ts";
import { entryOf } from "../base/maps.ts";
import type { LogId } from "../log/directory/partition-directory.ts";
import { isPartitionDirectoryName, partitionDirectoryName } from "../log/names.ts";
import { type Findings, ImportError } from "./findings.ts";
import { type KafkaLog, type LogDir, logIn, METADATA_FOLDER } from "./kafka/log-dir.ts";
import type { Fields } from "./kafka/metadata-records.ts";
import { endOf, type KafkaSegment, segmentsOf } from "./kafka/segments.ts";

export interface Replica extends KafkaLog {
  readonly names: readonly string[];
  readonly segments: readonly KafkaSegment[];
}

export class Replicas {
  readonly #disk: Disk;
  readonly #findings: Findings;
  readonly #nodeIds: ReadonlySet<number>;
  /** The directories that have a folder of that name, until a partition claims it. */
  readonly #holders = new Map<string, LogDir[]>();

  constructor(disk: Disk, directories: readonly LogDir[], findings: Findings) {
    this.#disk = disk;
    this.#findings = findings;
    this.#nodeIds = new Set(directories.map(({ nodeId }) => nodeId));
    for (const directory of directories) {
      for (const name of directory.names) {
        if (name.endsWith("-stray")) this.#leave(join(directory.path, name));
        if (isPartitionDirectoryName(name) && name !== METADATA_FOLDER)
          entryOf(this.#holders, name, () => []).push(directory);
      }
    }
  }

  /** The given replica that has the most. Undefined, with a finding, if there is none. */
  async claim({ topic, topicId, partition }: LogId, state: Fields<"partition">): Promise<Replica | undefined> {
    const name = partitionDirectoryName(topic, partition);
    const current: LogDir[] = [];
    for (const directory of this.take(name)) {
      // Kafka writes this file before the first record.
      const owner = /topic_id: (\S+)/.exec(
        String(await readFile(this.#disk, join(directory.path, name, "partition.metadata"))),
      );
      if (owner !== null && owner[1] !== topicId) this.#leave(join(directory.path, name));
      else current.push(directory);
    }
    const { leader, isr, replicas } = state;
    // These have every committed record, but not what the leader took with acks=1 after they had left (KIP-966).
    const elr = state.elr ?? [];
    const eligible = [...isr, ...elr];
    const lastLeaders = (state.lastKnownElr ?? []).filter(
      (nodeId) => eligible.length === 0 || eligible.includes(nodeId),
    );
    const leaders = [leader, ...lastLeaders].filter((nodeId) => nodeId >= 0);
    const inSync = [...leaders, ...isr, ...(replicas.length === 1 ? replicas : [])];
    const hasAllOfElr = elr.every((nodeId) => current.some((it) => it.nodeId === nodeId));
    const whole = inSync.length === 0 && hasAllOfElr ? elr : inSync;
    const ranked = [...whole, ...elr, ...replicas].map((nodeId) => current.filter((it) => it.nodeId === nodeId));
    const [best, twin] = ranked.find((found) => found.length > 0) ?? [];
    if (best === undefined) {
      const heading = replicas.some((nodeId) => this.#nodeIds.has(nodeId))
        ? "Partitions that are in none of the directories, and would be empty (is one of log.dirs missing?)"
        : "Partitions that only other brokers hold, and would be empty (add their directories)";
      this.#findings.loss(heading, `${name} (on ${replicas.join(", ")})`);
      return undefined;
    }
    if (twin !== undefined)
      throw new ImportError(`Both ${best.path} and ${twin.path} have ${name}; a broker has only one.`);
    if (!whole.includes(best.nodeId)) {
      const ahead = [...new Set(inSync.length > 0 ? inSync : elr)].join(", ");
      this.#findings.loss(
        "Partitions whose copy was out of sync, and may lack the last records (add the directories of a broker that was in sync)",
        `${name} (in sync: ${ahead || "none"})`,
      );
    }
    // A power cut takes a different unsynced end from each replica, and the leader's may be the shortest.
    const hasAll = best.wasStoppedCleanly && leaders.includes(best.nodeId);
    const rivals = hasAll ? [] : current.filter((it) => it !== best && [...whole, ...elr].includes(it.nodeId));
    const replica = await this.#longest(
      this.#open(best, name),
      rivals.map((it) => this.#open(it, name)),
    );
    if (replica.segments.length === 0 && replica.syncedOffset > replica.startOffset) {
      this.#findings.loss("Partitions whose segments are all missing", replica.path);
    }
    return replica;
  }

  take(name: string): LogDir[] {
    const holders = this.#holders.get(name) ?? [];
    this.#holders.delete(name);
    return holders;
  }

  /** Call once every partition has had its turn. */
  noteUnclaimed(): void {
    for (const [name, holders] of this.#holders) for (const { path } of holders) this.#leave(join(path, name));
  }

  #open(directory: LogDir, name: string): Replica {
    const log = logIn(directory, name);
    const names = this.#disk.list(log.path);
    return { ...log, names, segments: segmentsOf(this.#disk, log, names) };
  }

  /** A longer log that ends in an older epoch holds records that a later leader has replaced. */
  async #longest(first: Replica, rivals: readonly Replica[]): Promise<Replica> {
    if (rivals.length === 0) return first;
    let [longest, end] = [first, await endOf(this.#disk, first, first.segments)];
    for (const rival of rivals) {
      const other = await endOf(this.#disk, rival, rival.segments);
      if (other.offset > end.offset && other.epoch >= end.epoch) [longest, end] = [rival, other];
    }
    return { ...longest, startOffset: Math.max(longest.startOffset, first.startOffset) };
  }

  #leave(path: string): void {
    this.#findings.note("Folders that belong to no current topic are left out", path);
  }
}
