import { entryOf } from "../../base/maps.ts";
import type { RecordSource } from "../../coordination/machine.ts";
import type { Marker } from "../../protocol/records/marker.ts";
import type { CommittedOffset, OffsetRecord } from "../records.ts";

export interface Entry {
  readonly value: CommittedOffset;
  /** Where its record lies in the log. Of two commits the later record wins, whenever their transactions end. */
  readonly position: number;
}

/** One group's offsets, by topic name and partition. It has no empty map. */
export type OffsetTable = Map<string, Map<number, Entry>>;

const newMap = <K, V>(): Map<K, V> => new Map();

/** The offsets of all groups: those committed, and those in transactions that have not ended. */
export class OffsetStore {
  readonly #committed = new Map<string, OffsetTable>();
  /** By group, then by producer. */
  readonly #pending = new Map<string, Map<number, OffsetTable>>();
  readonly #groupsByProducer = new Map<number, Set<string>>();

  groupIds(): string[] {
    return [...this.#committed.keys(), ...this.#pending.keys()];
  }

  has(groupId: string): boolean {
    return this.#committed.has(groupId) || this.#pending.has(groupId);
  }

  committed(groupId: string): OffsetTable | undefined {
    return this.#committed.get(groupId);
  }

  isPending(groupId: string, topic: string, partition: number): boolean {
    for (const table of this.#pending.get(groupId)?.values() ?? []) if (table.get(topic)?.has(partition)) return true;
    return false;
  }

  /** Committed and pending together. */
  count(groupId: string): number {
    let count = 0;
    for (const table of this.#tablesOf(groupId)) for (const entries of table.values()) count += entries.size;
    return count;
  }

  /** Tombstones for the group's offsets, committed or pending, that the test picks. */
  tombstones(
    groupId: string,
    picks: (topic: string, partition: number, value: CommittedOffset) => boolean,
  ): OffsetRecord[] {
    const records: OffsetRecord[] = [];
    for (const table of this.#tablesOf(groupId)) {
      for (const [topic, entries] of table) {
        for (const [partition, { value }] of entries) {
          if (picks(topic, partition, value)) records.push({ type: "offset", groupId, topic, partition, value: null });
        }
      }
    }
    return records;
  }

  apply(record: OffsetRecord, { offset: position, producerId }: RecordSource): void {
    const { groupId, topic, partition, value } = record;
    if (value === null) return this.#remove(record);
    if (producerId >= 0) entryOf(this.#groupsByProducer, producerId, () => new Set()).add(groupId);
    const table =
      producerId < 0
        ? entryOf(this.#committed, groupId, newMap)
        : entryOf(entryOf(this.#pending, groupId, newMap), producerId, newMap);
    entryOf(table, topic, newMap).set(partition, { value, position });
  }

  applyMarker({ producerId, committed }: Marker): void {
    for (const groupId of this.#groupsByProducer.get(producerId) ?? []) {
      const byProducer = this.#pending.get(groupId);
      for (const [topic, entries] of (committed && byProducer?.get(producerId)) || []) {
        const target = entryOf(entryOf(this.#committed, groupId, newMap), topic, newMap);
        for (const [partition, entry] of entries) {
          if (entry.position > (target.get(partition)?.position ?? -1)) target.set(partition, entry);
        }
      }
      byProducer?.delete(producerId);
      if (byProducer?.size === 0) this.#pending.delete(groupId);
    }
    this.#groupsByProducer.delete(producerId);
  }

  #tablesOf(groupId: string): OffsetTable[] {
    return [this.#committed.get(groupId) ?? newMap(), ...(this.#pending.get(groupId)?.values() ?? [])];
  }

  /** Compaction takes a key's pending records along with the committed ones, so a tombstone must too. */
  #remove({ groupId, topic, partition }: OffsetRecord): void {
    const removeFrom = <K>(tables: Map<K, OffsetTable>, key: K): void => {
      const table = tables.get(key);
      const entries = table?.get(topic);
      entries?.delete(partition);
      if (entries?.size === 0) table!.delete(topic);
      if (table?.size === 0) tables.delete(key);
    };
    removeFrom(this.#committed, groupId);
    const byProducer = this.#pending.get(groupId);
    for (const producerId of byProducer?.keys() ?? []) removeFrom(byProducer!, producerId);
    if (byProducer?.size === 0) this.#pending.delete(groupId);
  }
}
