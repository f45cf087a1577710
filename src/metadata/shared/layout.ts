// What a cluster keeps under its prefix. See docs/storage-format.md.
import { type KeyRange, type KeyValue, within } from "../../base/key-value.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { LeaseHolder } from "../leases.ts";

export const LAYOUT_VERSION = 1;

/** Names an entry, and its place in a history. */
export interface Stamp {
  /** New whenever a cluster is founded, grown from a lone broker or restored. */
  readonly history: Uuid;
  readonly sequence: number;
  readonly id: Uuid;
  /** The id of the entry before. Like `writer`, it is empty where a history begins. */
  readonly parent: Uuid;
  /** The directory that holds the writing broker's copy. */
  readonly writer: Uuid;
  /** What the history's entries so far have cost the store. */
  readonly totalBytes: number;
  /** How many parts the entry is kept in, if it is too large to follow its stamp. */
  readonly parts?: number;
}

export interface Origin {
  readonly version: number;
  readonly clusterId: Uuid;
  readonly history: Uuid;
  /** A copy from an earlier history may give way to this one if it goes no further than this sequence number. */
  readonly supersedes: number;
}

/** Bytes that are kept in parts. */
export interface Blob {
  readonly sequence: number;
  readonly id: Uuid;
  readonly parts: number;
}

export interface Manifest {
  /** Of the last entry that the snapshot stands for. */
  readonly stamp: Stamp;
  readonly blob: Blob;
  readonly sizeBytes: number;
  /** The store's, when the snapshot was taken. */
  readonly revision: number;
}

/** The place of a lone broker's log, which has no stamps. */
export function loneStamp(sequence: number): Stamp {
  return { history: "", sequence, id: "", parent: "", writer: "", totalBytes: 0 };
}

export function toJson(value: Stamp | Origin | Manifest): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function fromJson(item: KeyValue | undefined): unknown {
  return item && JSON.parse(item.value.toString());
}

/** An entry as the store and a broker's copy have it: a line of JSON, then the records. */
export function stamped(stamp: Stamp, bytes: Buffer): Buffer {
  return Buffer.concat([toJson(stamp), Buffer.from("\n"), bytes]);
}

export function unstamped(entry: Buffer): { stamp: Stamp; bytes: Buffer } {
  const end = entry.indexOf("\n");
  return { stamp: JSON.parse(entry.toString("utf8", 0, end)) as Stamp, bytes: entry.subarray(end + 1) };
}

/** Keys sort as the numbers in them do. */
const padded = (number: number): string => String(number).padStart(16, "0");

export class Keys {
  /** The small keys, which every broker watches. */
  readonly state: KeyRange;
  readonly origin: string;
  readonly head: string;
  readonly manifest: string;
  readonly leases: KeyRange;
  readonly writers: KeyRange;
  readonly log: KeyRange;
  readonly blobs: KeyRange;

  constructor(prefix: string) {
    this.state = within(`${prefix}/state`);
    this.origin = `${this.state.from}origin`;
    this.head = `${this.state.from}head`;
    this.manifest = `${this.state.from}snapshot`;
    this.leases = within(`${this.state.from}leases`);
    this.writers = within(`${prefix}/writers`);
    this.log = within(`${prefix}/log`);
    this.blobs = within(`${prefix}/blobs`);
  }

  entry(sequence: number): string {
    return this.log.from + padded(sequence);
  }

  writer(directoryId: Uuid): string {
    return this.writers.from + directoryId;
  }

  /** What the keys of all blobs with that sequence number begin with. */
  blobsAt(sequence: number): string {
    return this.blobs.from + padded(sequence);
  }

  blob({ sequence, id }: Pick<Blob, "sequence" | "id">): KeyRange {
    return within(`${this.blobsAt(sequence)}/${id}`);
  }

  part(blob: Blob, index: number): string {
    return this.blob(blob).from + padded(index);
  }

  lease({ nodeId, brokerEpoch }: LeaseHolder): string {
    return `${this.leases.from}${nodeId}/${padded(brokerEpoch)}`;
  }

  /** Undefined for a key that is no lease's. */
  holderAt(key: string): LeaseHolder | undefined {
    if (!key.startsWith(this.leases.from)) return undefined;
    const [nodeId, brokerEpoch] = key.slice(this.leases.from.length).split("/").map(Number);
    return { nodeId: nodeId!, brokerEpoch: brokerEpoch! };
  }
}
