import { KIB, MIB, view } from "../../base/bytes.ts";
import type { Fd } from "../../base/disk.ts";
import { NO_PIECE } from "../commit/pieces.ts";
import { CachedFile, FileGoneError } from "../directory/descriptors.ts";
import type { PartitionDirectory } from "../directory/partition-directory.ts";
import type { Storage } from "../storage.ts";

/** Bytes that we wrote or found cached this recently are taken to be in the page cache still. */
const WARM_FOR_MS = 5000;
const FRESH_TAIL_BYTES = 16 * MIB;
const READ_AHEAD_FROM_BYTES = 64 * KIB;
const READ_AHEAD_BYTES = 2 * MIB;
const LOOK_AHEAD_BYTES = 16 * MIB;

/** Where reads go whose only purpose is to fill the page cache. */
let discard: Uint8Array | undefined;

/** Stored bytes are missing, or are not what was written. The message names the file. */
export class DamageError extends Error {
  override readonly name = "DamageError";
}

/**
 * A segment's bytes, wherever they are. In order: those written to the file; those *held* in the arena, which the
 * journal has too; and those *queued* in this turn, which still lie in the buffers that requests were read into.
 */
export class SegmentFile {
  sizeBytes: number;
  writtenBytes: number;
  syncedBytes: number;
  heldBytes = 0;
  /** Made anew in each turn: a young list is in the cache, and an old one is not. */
  queued: Uint8Array[] | undefined = undefined;
  readonly #storage: Storage;
  readonly #directory: PartitionDirectory;
  readonly #file: CachedFile;
  #lastHeld = NO_PIECE;
  #nameNoted = false;
  #allocatedBytes = 0;
  /** How often it has been cut, and how many of those cuts a sync has followed. */
  #cutCount = 0;
  #syncedCutCount = 0;
  #freshFrom = 0;
  #freshAtMs = -Infinity;
  #cachedFrom = 0;
  #cachedTo = 0;
  #cachedAtMs = -Infinity;

  constructor(storage: Storage, directory: PartitionDirectory, path: string, syncedBytes: number) {
    this.#storage = storage;
    this.#directory = directory;
    this.#file = new CachedFile(storage.descriptors, path);
    this.sizeBytes = this.writtenBytes = this.syncedBytes = syncedBytes;
  }

  get path(): string {
    return this.#file.path;
  }

  get needsSync(): boolean {
    return this.syncedBytes < this.writtenBytes || this.#syncedCutCount < this.#cutCount;
  }

  queue(batch: Uint8Array): void {
    this.sizeBytes += batch.length;
    this.queueCounted(batch);
  }

  /** For bytes that `sizeBytes` already includes. */
  queueCounted(bytes: Uint8Array): void {
    if (this.queued === undefined) this.queued = [bytes];
    else this.queued.push(bytes);
  }

  /** Counts bytes that recovery found in the file. They are not known to be durable. */
  found(sizeBytes: number): void {
    this.#noteName();
    this.sizeBytes = this.writtenBytes += sizeBytes;
  }

  /** Makes the file if it is missing. */
  touch(): void {
    this.#noteName();
    this.#file.fd("create");
  }

  moveTo(path: string): void {
    this.#storage.host.disk.rename(this.path, path);
    this.#file.path = path;
  }

  /** Takes the arena's copy of the next queued bytes. */
  hold(address: number, length: number): void {
    const { arena } = this.#storage;
    arena.retain(address);
    this.#lastHeld = arena.pieces.add(address, length, this.#lastHeld);
    this.heldBytes += length;
  }

  /** Writes the held and queued bytes. If it throws, it can be called again. */
  writeOut(): void {
    if (this.writtenBytes === this.sizeBytes) return;
    const { host, arena } = this.#storage;
    const { pieces } = arena;
    let chunks = this.queued ?? [];
    if (this.heldBytes > 0) {
      const held = [];
      for (let it = this.#lastHeld; it !== NO_PIECE; it = pieces.previousOf(it)) {
        held.push(arena.view(pieces.addressOf(it), pieces.lengthOf(it)));
      }
      held.reverse();
      for (const batch of chunks) held.push(batch);
      chunks = held;
    }
    this.#noteName();
    host.disk.write(this.#file.fd(this.writtenBytes === 0 ? "create" : "existing"), chunks, this.writtenBytes);
    const nowMs = host.clock.elapsedMs();
    if (nowMs - this.#freshAtMs > WARM_FOR_MS) {
      this.#freshFrom = this.writtenBytes;
      this.#freshAtMs = nowMs;
    }
    this.writtenBytes = this.sizeBytes;
    this.#dropUnwritten();
  }

  /** Has the disk set blocks aside for the next writes, short of `maxBytes`, while space is ample. */
  allocateAhead(maxBytes: number): void {
    const { writtenBytes } = this;
    const { health, host, tuning } = this.#storage;
    const { least, share, most } = tuning.aheadBytes;
    const aheadBytes = Math.min(Math.floor(writtenBytes * share), most);
    if (aheadBytes < least || this.#allocatedBytes > writtenBytes + aheadBytes / 4) return;
    const from = Math.max(this.#allocatedBytes, writtenBytes);
    const to = Math.min(writtenBytes + aheadBytes, maxBytes);
    if (to <= from || !health.takeSpare(to - from)) return;
    host.disk.allocate(this.#file.fd(), this.path, from, to - from);
    this.#allocatedBytes = to;
  }

  /** Makes the written bytes durable, but not the file's name. */
  async sync(pace?: "gently"): Promise<void> {
    const { host, health } = this.#storage;
    if (!this.needsSync) return;
    const markSynced = this.expectSync();
    await this.#file.pinned((fd) => {
      const sync = host.disk.sync(fd, pace).catch((error: unknown) => {
        // The cache keeps pages that the disk never got, and a restart would take them for durable.
        host.disk.evict(fd);
        throw error;
      });
      return health.synced(sync);
    });
    markSynced();
  }

  /** Call before a sync that covers the file, and call the result once that has succeeded. */
  expectSync(): () => void {
    const { writtenBytes } = this;
    const cutCount = this.#cutCount;
    return () => {
      this.syncedBytes = Math.max(this.syncedBytes, Math.min(writtenBytes, this.writtenBytes));
      this.#syncedCutCount = Math.max(this.#syncedCutCount, cutCount);
    };
  }

  /** Disowns the written bytes from that position on. The file keeps them until `cutTail`, and never grows again. */
  shorten(sizeBytes: number): void {
    // A checkpoint under way may count on the next sync for the bytes that go.
    if (this.needsSync) this.#cutCount++;
    this.sizeBytes = this.writtenBytes = sizeBytes;
    this.syncedBytes = Math.min(this.syncedBytes, sizeBytes);
  }

  /** Cuts off whatever the file has beyond our size. The next sync makes that durable. */
  cutTail(): void {
    const { disk } = this.#storage.host;
    const onDiskBytes = disk.sizeOf(this.path);
    if (onDiskBytes === undefined) return;
    if (onDiskBytes > this.sizeBytes) disk.truncate(this.#file.fd(), this.sizeBytes);
    this.#cutCount++;
  }

  /** Returns a promise if the range must first be brought into the page cache, which happens off the event loop. */
  warm(position: number, length: number): Promise<void> | undefined {
    const end = Math.min(position + length, this.writtenBytes);
    if (position >= end) return undefined;
    const { clock, disk } = this.#storage.host;
    const nowMs = clock.elapsedMs();
    const freshFrom = Math.max(this.#freshFrom, this.writtenBytes - FRESH_TAIL_BYTES);
    if (position >= freshFrom && nowMs - this.#freshAtMs < WARM_FOR_MS) return undefined;
    if (position >= this.#cachedFrom && end <= this.#cachedTo && nowMs - this.#cachedAtMs < WARM_FOR_MS)
      return undefined;
    // One look far ahead serves a sequential reader's next several fetches.
    const farEnd = end - position >= READ_AHEAD_FROM_BYTES ? Math.min(end + LOOK_AHEAD_BYTES, this.writtenBytes) : end;
    const isCachedTo = (to: number): boolean => disk.isCached(this.#file.fd(), position, to - position);
    if (farEnd > end && isCachedTo(farEnd)) this.#noteCached(position, farEnd);
    else if (isCachedTo(end)) this.#noteCached(position, end);
    else return this.#bringIn(position, end);
    return undefined;
  }

  /** A reply may outlive a failed sync, after which the file can read as zeros. */
  expectOnline(): void {
    if (this.#storage.health.offline) throw new DamageError(`The disk of ${this.path} has failed.`);
  }

  /** Copies written or held bytes. It waits for the disk unless the range was warmed. */
  read(into: Uint8Array, at: number, length: number, position: number): void {
    const fromFile = Math.max(0, Math.min(length, this.writtenBytes - position));
    if (fromFile > 0) {
      this.#expect(fromFile, this.#storage.host.disk.read(this.#file.fd(), into, at, fromFile, position));
    }
    if (fromFile < length) this.#readHeld(into, at + fromFile, length - fromFile, position + fromFile);
  }

  /** Reads the file itself, off the event loop. Returns fewer bytes where it ends. */
  async readAsync(into: Uint8Array, position: number): Promise<Uint8Array> {
    const { disk } = this.#storage.host;
    return view(into, 0, await this.#file.pinned((fd) => disk.readAsync(fd, into, 0, into.length, position)));
  }

  /** For a system call made at once. */
  fd(): Fd {
    return this.#file.fd();
  }

  retire(): void {
    this.#dropUnwritten();
    this.#file.retire();
  }

  #noteName(): void {
    if (this.#nameNoted) return;
    if (this.syncedBytes === 0) this.#directory.prepareForFile();
    this.#nameNoted = true;
  }

  #dropUnwritten(): void {
    const { arena } = this.#storage;
    for (let it = this.#lastHeld; it !== NO_PIECE; it = arena.pieces.free(it))
      arena.release(arena.pieces.addressOf(it));
    this.queued = undefined;
    this.#lastHeld = NO_PIECE;
    this.heldBytes = 0;
  }

  /** Goes from the newest piece back, since readers of held bytes are at the end of the log. */
  #readHeld(into: Uint8Array, at: number, length: number, position: number): void {
    const end = position + length;
    let pieceEnd = this.writtenBytes + this.heldBytes;
    if (end > pieceEnd) throw new FileGoneError(`${this.path} has been cut, or is no longer in use.`);
    const { arena } = this.#storage;
    for (let it = this.#lastHeld; pieceEnd > position; it = arena.pieces.previousOf(it)) {
      const pieceStart = pieceEnd - arena.pieces.lengthOf(it);
      const from = Math.max(pieceStart, position);
      const to = Math.min(pieceEnd, end);
      if (from < to) {
        into.set(arena.view(arena.pieces.addressOf(it) + from - pieceStart, to - from), at + from - position);
      }
      pieceEnd = pieceStart;
    }
  }

  async #bringIn(position: number, neededEnd: number): Promise<void> {
    const aheadBytes = neededEnd - position >= READ_AHEAD_FROM_BYTES ? READ_AHEAD_BYTES : 0;
    const end = Math.min(neededEnd + aheadBytes, this.writtenBytes);
    const into = (discard ??= Buffer.allocUnsafeSlow(MIB));
    let reached = position;
    while (reached < end) {
      const { length } = await this.readAsync(view(into, 0, Math.min(into.length, end - reached)), reached);
      if (length === 0) break;
      reached += length;
    }
    this.#expect(neededEnd, reached);
    this.#noteCached(position, reached);
  }

  #noteCached(from: number, to: number): void {
    this.#cachedFrom = from;
    this.#cachedTo = to;
    this.#cachedAtMs = this.#storage.host.clock.elapsedMs();
  }

  #expect(neededBytes: number, gotBytes: number): void {
    if (gotBytes < neededBytes) throw new DamageError(`${this.path} is shorter than what was written to it.`);
  }
}
