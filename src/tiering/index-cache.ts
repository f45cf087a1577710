import type { Slots } from "../base/concurrency.ts";
import type { RemoteSegment } from "../metadata/tiers/remote-log.ts";
import type { OpenSegment } from "./block-cache.ts";
import type { Bucket } from "./bucket.ts";
import { downloadIndex } from "./download.ts";
import { objectKey } from "./layout.ts";
import { Load } from "./load.ts";

/** An index takes several times its stored size once it is decoded. */
const MEMORY_FACTOR = 8;
const ENTRY_BYTES = 512;
/** One that a reader has waited for must outlast that reader's next look. */
const GRACE_MS = 1000;

interface Entry {
  readonly load: Load<OpenSegment>;
  readonly sizeBytes: number;
  usedAtMs: number;
}

/** The indexes of remote segments. The one that was used longest ago goes first. */
export class IndexCache {
  readonly #bucket: Bucket;
  readonly #slots: Slots;
  readonly #entries = new Map<string, Entry>();
  #sizeBytes = 0;

  constructor(bucket: Bucket, slots: Slots) {
    this.#bucket = bucket;
    this.#slots = slots;
  }

  open(folder: string, segment: RemoteSegment): Load<OpenSegment> {
    const key = objectKey(folder, segment, ".log");
    const nowMs = this.#bucket.world.host.clock.elapsedMs();
    const entry = this.#entries.get(key) ?? this.#begin(key, folder, segment, nowMs);
    entry.usedAtMs = nowMs;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    return entry.load;
  }

  #begin(key: string, folder: string, segment: RemoteSegment, nowMs: number): Entry {
    const bucket = this.#bucket;
    const sizeBytes = ENTRY_BYTES + segment.indexBytes * MEMORY_FACTOR;
    this.#sizeBytes += sizeBytes;
    for (const [oldKey, { load, usedAtMs }] of this.#entries) {
      const fits = this.#sizeBytes <= bucket.world.config.broker["remote.log.index.file.cache.total.size.bytes"];
      if (fits || usedAtMs > nowMs - GRACE_MS) break;
      if (load.value !== undefined) this.#drop(oldKey);
    }
    const download = async (): Promise<OpenSegment> => {
      const { blocks } = await downloadIndex(bucket.store, folder, segment, bucket.signal);
      return { key, blocks, runs: new Map() };
    };
    const load = new Load(bucket, this.#slots.run(download, "first"), () => this.#drop(key));
    return { load, sizeBytes, usedAtMs: nowMs };
  }

  #drop(key: string): void {
    this.#sizeBytes -= this.#entries.get(key)!.sizeBytes;
    this.#entries.delete(key);
  }
}
