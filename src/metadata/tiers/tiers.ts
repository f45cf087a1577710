import { assert } from "../../base/errors.ts";
import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { SettingTexts } from "../../config/setting.ts";
import { turnsTieringOn } from "../../config/tier-rules.ts";
import type { PartitionId } from "../records.ts";
import type { TierRecord } from "./records.ts";
import { type RemoteLog, WritableRemoteLog } from "./remote-log.ts";

/** A topic's time with tiering on. Each has a folder of its own, so that deleting one can never touch the next. */
export interface Generation {
  readonly topicId: Uuid;
  readonly generation: number;
}

export type Tiers = Readonly<
  Pick<WritableTiers, "storeId" | "segmentCount" | "topicIds" | "discards" | "generationOf" | "logOf">
>;

const NOTHING_UPLOADED: RemoteLog = new WritableRemoteLog();

/** What the cluster has in its object store. */
export class WritableTiers {
  storeId: Uuid | undefined = undefined;
  segmentCount = 0;
  /** By partition, for each topic that has tiering on. */
  readonly #logs = new Map<Uuid, Map<number, WritableRemoteLog>>();
  /** Those that are not 0. */
  readonly #generations = new Map<Uuid, number>();
  readonly #discards = new Map<string, Generation>();

  /** Of the topics that have tiering on. */
  topicIds(): Uuid[] {
    return [...this.#logs.keys()];
  }

  /** The generations whose objects are yet to be deleted. */
  discards(): Generation[] {
    return [...this.#discards.values()];
  }

  /** Undefined unless the topic has tiering on. */
  generationOf(topicId: Uuid): number | undefined {
    return this.#logs.has(topicId) ? (this.#generations.get(topicId) ?? 0) : undefined;
  }

  /** Likewise. Ask again after an `await`. */
  logOf({ topicId, partition }: PartitionId): RemoteLog | undefined {
    const logs = this.#logs.get(topicId);
    return logs && (logs.get(partition) ?? NOTHING_UPLOADED);
  }

  configure(topicId: Uuid, configs: SettingTexts): void {
    if (turnsTieringOn(configs)) entryOf(this.#logs, topicId, () => new Map());
    else this.#turnOff(topicId);
  }

  forget(topicId: Uuid): void {
    this.#turnOff(topicId);
    this.#generations.delete(topicId);
  }

  /** Call once every topic is forgotten. */
  clear(): void {
    this.storeId = undefined;
    this.#discards.clear();
  }

  apply(record: TierRecord): void {
    switch (record.type) {
      case "tier-store":
        this.storeId = record.storeId;
        return;
      case "tier-generation":
        return void this.#generations.set(record.topicId, record.generation);
      case "tier-segments":
        return this.#change(record, (log) => log.append(record.rows, record.epochs));
      case "tier-start":
        return this.#change(record, (log) => log.startAt(record.startOffset));
      case "tier-discard": {
        const { topicId, generation, isSwept } = record;
        if (isSwept) this.#discards.delete(`${topicId}/${generation}`);
        else this.#discards.set(`${topicId}/${generation}`, { topicId, generation });
      }
    }
  }

  /** These follow the topics' own records. */
  *snapshot(): Generator<TierRecord> {
    if (this.storeId !== undefined) yield { type: "tier-store", storeId: this.storeId };
    for (const [topicId, generation] of this.#generations) yield { type: "tier-generation", topicId, generation };
    for (const discard of this.#discards.values()) yield { type: "tier-discard", ...discard, isSwept: false };
    for (const [topicId, logs] of this.#logs) {
      for (const [partition, { startOffset, count, rows, epochs }] of logs) {
        yield { type: "tier-start", topicId, partition, startOffset };
        if (count > 0) yield { type: "tier-segments", topicId, partition, rows, epochs };
      }
    }
  }

  #turnOff(topicId: Uuid): void {
    const generation = this.generationOf(topicId);
    if (generation === undefined) return;
    for (const { count } of this.#logs.get(topicId)!.values()) this.segmentCount -= count;
    this.#logs.delete(topicId);
    this.#generations.set(topicId, generation + 1);
    this.apply({ type: "tier-discard", topicId, generation, isSwept: false });
  }

  #change({ topicId, partition }: PartitionId, change: (log: WritableRemoteLog) => void): void {
    const logs = this.#logs.get(topicId);
    assert(logs !== undefined, "a record of tiering names a topic that has it on");
    const log = entryOf(logs, partition, () => new WritableRemoteLog());
    this.segmentCount -= log.count;
    change(log);
    this.segmentCount += log.count;
  }
}
