import { KIB } from "../../base/bytes.ts";
import type { Host } from "../../base/host.ts";
import { type KeyValue, type KeyValueStore, only } from "../../base/key-value.ts";
import { randomUuid, type Uuid } from "../../base/uuid.ts";
import type { LeaseHolder } from "../leases.ts";
import {
  type Blob,
  fromJson,
  Keys,
  LAYOUT_VERSION,
  loneStamp,
  type Manifest,
  type Origin,
  type Stamp,
  stamped,
  toJson,
  unstamped,
} from "./layout.ts";
import type { Patience } from "./patience.ts";

/** Far below etcd's limit of 1.5 MiB a request, so that no one call holds the event loop or delays a renewal. */
const PART_BYTES = 256 * KIB;
const MOST_INLINE_BYTES = 32 * KIB;
const ENTRIES_PER_READ = 64;
/** Roughly what an append costs the store beside its records: three keys, each with a stamp. */
const ENTRY_OVERHEAD_BYTES = KIB;

export interface StampedEntry {
  readonly stamp: Stamp;
  readonly bytes: Buffer;
}

/** The store at one revision. */
export interface View {
  readonly revision: number;
  /** Undefined if the prefix is empty. */
  readonly log: { readonly origin: Origin; readonly head: Stamp; readonly manifest: Manifest } | undefined;
  /** Oldest first. */
  readonly holders: readonly LeaseHolder[];
  /** The first few that are kept after the place asked for. Those in parts come without their bytes. */
  readonly entries: readonly StampedEntry[];
  /** The last entry of each writer that was asked for. */
  readonly lastWritten: ReadonlyMap<Uuid, Stamp | undefined>;
}

/** The metadata log's operations on a key-value store. Each is tried until it is answered, or patience ends. */
export class SharedLog {
  readonly store: KeyValueStore;
  readonly keys: Keys;
  readonly patience: Patience;
  readonly #host: Pick<Host, "randomBytes">;

  constructor(host: Pick<Host, "randomBytes">, store: KeyValueStore, prefix: string, patience: Patience) {
    this.#host = host;
    this.store = store;
    this.keys = new Keys(prefix);
    this.patience = patience;
  }

  async look(afterSequence = Number.MAX_SAFE_INTEGER - 1, writers: readonly Uuid[] = []): Promise<View> {
    const { keys } = this;
    const { revision, found } = await this.#read([
      keys.state,
      { from: keys.entry(afterSequence + 1), to: keys.log.to, limit: ENTRIES_PER_READ },
      ...writers.map((writer) => only(keys.writer(writer))),
    ]);
    const [state, entries, ...written] = found as [KeyValue[], KeyValue[], ...KeyValue[][]];
    const at = (wanted: string): unknown => fromJson(state.find(({ key }) => key === wanted));
    const log = { origin: at(keys.origin), head: at(keys.head), manifest: at(keys.manifest) };
    return {
      revision,
      log: Object.values(log).includes(undefined) ? undefined : (log as View["log"]),
      holders: state
        .toSorted((a, b) => a.createRevision - b.createRevision)
        .flatMap(({ key }) => keys.holderAt(key) ?? []),
      entries: entries.map(({ value }) => unstamped(value)),
      lastWritten: new Map(writers.map((writer, index) => [writer, fromJson(written[index]![0]) as Stamp | undefined])),
    };
  }

  /**
   * What a reader at `last` applies next: some entries, or else a snapshot. Undefined if that has been deleted since
   * the view was taken. The view's log must be ahead of the reader.
   */
  async next(
    view: View,
    last: Stamp | undefined,
  ): Promise<{ entries: StampedEntry[]; isSnapshot: boolean } | undefined> {
    const { origin, manifest } = view.log!;
    if (last?.history !== origin.history || view.entries[0]?.stamp.sequence !== last.sequence + 1) {
      const isAhead = manifest.stamp.sequence > (last?.sequence ?? 0);
      const bytes = isAhead ? await this.#readBlob(manifest.blob) : undefined;
      return bytes ? { entries: [{ stamp: manifest.stamp, bytes }], isSnapshot: true } : this.#missing(manifest);
    }
    const entries: StampedEntry[] = [];
    for (const { stamp, bytes: inline } of view.entries) {
      if (stamp.sequence !== last.sequence + entries.length + 1) break;
      const bytes = stamp.parts === undefined ? inline : await this.#readBlob(stamp as Blob);
      if (bytes === undefined) return this.#missing(manifest);
      entries.push({ stamp, bytes });
    }
    return { entries, isSnapshot: false };
  }

  /**
   * Adds an entry if `last` is still the head. Afterwards the head has moved either way, so no copy of the call can
   * land later, and the writer's key says whether one did.
   */
  async append(last: Stamp, writer: Uuid, bytes: Buffer): Promise<Stamp> {
    const { keys } = this;
    const [sequence, id] = [last.sequence + 1, randomUuid(this.#host)];
    const blob = bytes.length > MOST_INLINE_BYTES ? await this.#writeBlob(sequence, id, bytes) : undefined;
    const totalBytes = last.totalBytes + bytes.length + ENTRY_OVERHEAD_BYTES;
    const stamp = { history: last.history, sequence, id, parent: last.id, writer, totalBytes, parts: blob?.parts };
    await this.#write({
      when: [{ key: keys.head, value: toJson(last) }],
      puts: [
        { key: keys.head, value: toJson(stamp) },
        { key: keys.writer(writer), value: toJson(stamp) },
        { key: keys.entry(sequence), value: stamped(stamp, blob === undefined ? bytes : Buffer.alloc(0)) },
      ],
    });
    return stamp;
  }

  /** Frees the parts of an entry that lost its race. */
  async discard(stamp: Stamp): Promise<void> {
    if (stamp.parts !== undefined) await this.#write({ deletes: [this.keys.blob(stamp)] });
  }

  /**
   * Stores a snapshot, manifest last, unless another has come since `previous`. Entries stay for one snapshot more,
   * so that a broker that is only a little behind needs none. Parts that nothing names go with them.
   */
  async snapshot(previous: Manifest, { stamp, bytes }: StampedEntry, revision: number): Promise<void> {
    const { keys } = this;
    const blob = await this.#writeBlob(stamp.sequence, randomUuid(this.#host), bytes);
    const firstKept = previous.stamp.sequence + 1;
    await this.#write({
      when: [{ key: keys.manifest, value: toJson(previous) }],
      puts: [{ key: keys.manifest, value: toJson({ stamp, blob, sizeBytes: bytes.length, revision }) }],
      deletes: [
        { from: keys.log.from, to: keys.entry(firstKept) },
        { from: keys.blobs.from, to: keys.blobsAt(firstKept) },
      ],
    });
  }

  /**
   * Begins a history with a snapshot, in place of all that the view shows, unless the head has moved since. One
   * transaction makes it visible. Returns the history's id, by which a later view tells whether it did.
   */
  async begin(
    view: View,
    from: Pick<Origin, "clusterId" | "supersedes">,
    sequence: number,
    bytes: Buffer,
  ): Promise<Uuid> {
    const { keys } = this;
    const history = randomUuid(this.#host);
    const stamp = { ...loneStamp(sequence), history, id: history };
    const blob = await this.#writeBlob(sequence, history, bytes);
    const own = keys.blob(blob);
    await this.#write({
      when: [{ key: keys.head, value: view.log && toJson(view.log.head) }],
      puts: [
        { key: keys.origin, value: toJson({ version: LAYOUT_VERSION, ...from, history }) },
        { key: keys.head, value: toJson(stamp) },
        { key: keys.manifest, value: toJson({ stamp, blob, sizeBytes: bytes.length, revision: view.revision }) },
      ],
      deletes: [keys.log, keys.writers, keys.leases, { ...keys.blobs, to: own.from }, { ...keys.blobs, from: own.to }],
    });
    return history;
  }

  /** Only a new snapshot has the right to delete anything. */
  async #missing(manifest: Manifest): Promise<undefined> {
    if ((await this.look()).log?.manifest.blob.id !== manifest.blob.id) return undefined;
    throw new Error(
      'some of its keys are gone. Stop every broker, delete the prefix and run "tailrace cluster restore"',
    );
  }

  async #writeBlob(sequence: number, id: Uuid, bytes: Buffer): Promise<Blob> {
    const blob = { sequence, id, parts: Math.ceil(bytes.length / PART_BYTES) };
    for (let index = 0; index < blob.parts; index++) {
      const value = bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES);
      await this.#write({ puts: [{ key: this.keys.part(blob, index), value }] });
    }
    return blob;
  }

  async #readBlob(blob: Blob): Promise<Buffer | undefined> {
    const parts = [];
    for (let index = 0; index < blob.parts; index++) {
      const part = (await this.#read([only(this.keys.part(blob, index))])).found[0]![0];
      if (part === undefined) return undefined;
      parts.push(part.value);
    }
    return Buffer.concat(parts);
  }

  readonly #read: KeyValueStore["read"] = (ranges) => this.patience.run(() => this.store.read(ranges));
  readonly #write: KeyValueStore["write"] = (transaction) => this.patience.run(() => this.store.write(transaction));
}
