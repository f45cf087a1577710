// Carries a plan out.
import { dirname, join } from "node:path";
import { KIB, MIB } from "../base/bytes.ts";
import { forEachLimited } from "../base/concurrency.ts";
import type { Disk } from "../base/disk.ts";
import type { Host } from "../base/host.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { encodeSavedLog, writeCheckpoint } from "../log/checkpoint/checkpoint-file.ts";
import type { SavedLog } from "../log/checkpoint/saved-state.ts";
import { newIdentity } from "../log/directory/data-directory.ts";
import { partitionDirectoryName } from "../log/names.ts";
import { metadataFolder } from "../broker/directories.ts";
import { FileMetadataStore } from "../metadata/file-store.ts";
import { batchSizeOf, producerIdOf } from "../protocol/records/batch.ts";
import { isCompacted } from "../upkeep/policy.ts";
import { type Findings, ImportError } from "./findings.ts";
import { readProducerSnapshot } from "./kafka/producer-snapshot.ts";
import { describeDamage, readLog } from "./kafka/segments.ts";
import { LogWriter } from "./log-writer.ts";
import { metadataSnapshot } from "./metadata-snapshot.ts";
import { LANES, type Plan, type PlannedPartition } from "./plan.ts";
import { leftoversIn, Target } from "./target.ts";

/** Four small files and a folder, each of at least a block. */
const SEGMENT_OVERHEAD_BYTES = 20 * KIB;
const INDEX_SHARE = 0.01;
/** Ids above this were made up by a client. Going on from one would leave too few that a number can hold. */
const MAX_GIVEN_PRODUCER_ID = 2 ** 52;

export interface CopyOptions {
  /** It only reads. */
  readonly sourceDisk: Disk;
  readonly path: string;
  readonly config: LiveConfig;
  readonly findings: Findings;
  readonly keepsDamage: boolean;
  /** Throws if the source may have changed since it was planned. */
  checkSource(): void;
}

export function neededBytes({ sizeBytes, segmentCount }: Plan): number {
  return Math.ceil(sizeBytes * (1 + INDEX_SHARE)) + segmentCount * SEGMENT_OVERHEAD_BYTES + MIB;
}

/** What the directory's file system can take. Undefined while an unfinished import takes up some of that. */
export function roomAt(disk: Disk, path: string): number | undefined {
  if (leftoversIn(disk, path).length > 0) return undefined;
  while (disk.sizeOf(path) === undefined) path = dirname(path);
  return disk.space(path).freeBytes;
}

export class Copy {
  copiedBytes = 0;
  partitionCount = 0;
  isSyncing = false;
  readonly #host: Host;
  readonly #plan: Plan;
  readonly #options: CopyOptions;
  readonly #spareBuffers: Buffer[] = [];
  readonly #expiring = new Set<string>();
  #lastProducerId = -1;
  /** It ends the other partitions' copies too. */
  #failure: unknown;

  constructor(host: Host, plan: Plan, options: CopyOptions) {
    this.#host = host;
    this.#plan = plan;
    this.#options = options;
  }

  /** `claimed` is called once the directory is ours and empty, and may refuse by throwing. */
  async run(claimed: () => void): Promise<void> {
    const { disk } = this.#host;
    const { path, config } = this.#options;
    const identity = { ...newIdentity(this.#host, config.broker["node.id"], this.#plan.clusterId), isFounder: true };
    const target = await Target.claim(disk, path);
    try {
      await target.begin(identity);
      claimed();
      const encodedLogs: Uint8Array[] = [];
      const lastEpochs = new Map<PlannedPartition, number>();
      await forEachLimited(this.#plan.partitions, LANES, async (partition) => {
        const saved = await this.#copy(target, partition);
        this.partitionCount++;
        if (saved === undefined) return;
        encodedLogs.push(Buffer.from(encodeSavedLog(saved)));
        lastEpochs.set(partition, saved.epochs.at(-1)?.epoch ?? 0);
        this.#noteExpiry(partition, saved);
      });
      this.isSyncing = true;
      this.#options.checkSource();
      await writeCheckpoint(disk, path, 0, encodedLogs);
      disk.makeDirectory(join(path, "journal"));
      const snapshot = metadataSnapshot(this.#plan, {
        identity,
        path,
        lastEpochs,
        lastProducerId: this.#lastProducerId,
      });
      const store = await FileMetadataStore.open(this.#host, metadataFolder(path));
      await store.append(0, snapshot).finally(() => store.close());
      await target.commit();
    } catch (error) {
      // The first failure is the one to report, and the next import clears what this leaves.
      await target.discard().catch(() => {});
      throw error;
    } finally {
      target.close();
    }
  }

  /** Undefined for a partition that has never had a record, which needs no files. */
  async #copy(target: Target, partition: PlannedPartition): Promise<SavedLog | undefined> {
    const { sourceDisk, findings, keepsDamage } = this.#options;
    const { replica, id, settings } = partition;
    if (replica === undefined) return undefined;
    if (
      replica.startOffset + replica.syncedOffset === 0 &&
      replica.segments.every((it) => it.baseOffset + it.sizeBytes === 0)
    ) {
      return undefined;
    }
    const name = partitionDirectoryName(id.topic, id.partition);
    const snapshot = await readProducerSnapshot(sourceDisk, replica.path, replica.names, this.#host.clock.nowMs());
    const buffer = this.#spareBuffers.pop() ?? Buffer.allocUnsafeSlow(MIB);
    const writer = new LogWriter(this.#host, target, partition, snapshot, buffer);
    try {
      const endOffset = await readLog(sourceDisk, replica, replica.segments, {
        segment: async ({ baseOffset }) => {
          writer.nextSegment(baseOffset);
          await target.catchUp();
        },
        batch: (bytes, at) => {
          if (this.#failure !== undefined) throw this.#failure;
          writer.add(bytes, at);
          this.copiedBytes += batchSizeOf(bytes, at);
          const producerId = producerIdOf(bytes, at);
          if (producerId > this.#lastProducerId && producerId < MAX_GIVEN_PRODUCER_ID)
            this.#lastProducerId = producerId;
        },
        damage: async (range, source) => {
          const what = describeDamage(range, source.path);
          if (!keepsDamage) throw new ImportError(`${what}. To import all the rest, add --partial.`);
          findings.loss("Damage, which readers are refused until `tailrace log verify --repair` sets it aside", what);
          await writer.addDamage(range, source);
        },
        torn: (offset) =>
          findings.note("Unfinished writes are cut, as Kafka would cut them", `${name} (at offset ${offset})`),
      });
      const saved = writer.finish(endOffset);
      if (writer.firstGap !== undefined && !isCompacted(settings)) {
        const heading = "Gaps in topics that are not compacted: they once were, or a segment's file is missing";
        findings.note(heading, `${name} (offsets ${writer.firstGap.join(" to ")})`);
      }
      return saved;
    } catch (error) {
      this.#failure ??= error;
      throw error;
    } finally {
      writer.abandon();
      this.#spareBuffers.push(buffer);
    }
  }

  /** The defaults in Kafka's server.properties are not in its directories, and may have kept records for longer. */
  #noteExpiry({ id: { topic }, settings }: PlannedPartition, { segments }: SavedLog): void {
    const newestMs = segments[0]!.indexes.maxTimestampMs;
    const { "retention.ms": retentionMs, "cleanup.policy": policies } = settings;
    if (!policies.includes("delete") || retentionMs < 0 || newestMs < 0 || this.#expiring.has(topic)) return;
    if (this.#host.clock.nowMs() - newestMs <= retentionMs) return;
    this.#expiring.add(topic);
    this.#options.findings.note(
      "Topics with records past their retention, which the broker WILL DELETE. If Kafka's server.properties kept them, start with its log.retention.* and log.cleanup.policy",
      topic,
    );
  }
}
