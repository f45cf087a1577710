import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import { dirname, join } from "node:path";
import { MIB } from "../../base/bytes.ts";
import { Slots } from "../../base/concurrency.ts";
import { messageOf, systemCode } from "../../base/errors.ts";
import {
  checkKey,
  type Listing,
  type ListRequest,
  MAX_PAGE_KEYS,
  type ObjectSource,
  type ObjectStore,
  ObjectStoreError,
  type UnfinishedUpload,
} from "../../base/object-store.ts";

/** Holds each put as `<id>/<key>` until it is whole. */
const UPLOADS = "~uploads";
const WRITE_BYTES = MIB;
const SYNC_EVERY_BYTES = 8 * MIB;
/** Another broker's delete can take an empty folder away between our making it and moving a file in. */
const MOVE_TRIES = 5;
const REFUSALS = new Set(["EACCES", "EPERM", "EROFS", "ENOTDIR", "EISDIR", "EEXIST", "ENAMETOOLONG"]);

/** Each object is a file. Several brokers can share the folder, over a network file system too. */
export class FileStore implements ObjectStore {
  readonly #root: string;
  /** Node has four file threads. A mount that hangs must leave some for the data directories. */
  readonly #threads = new Slots(2);

  constructor(root: string) {
    this.#root = join(root, ".");
  }

  async put(key: string, sizeBytes: number, source: ObjectSource, signal: AbortSignal): Promise<void> {
    checkKey(key);
    const upload = join(this.#root, UPLOADS, randomUUID());
    const draft = join(upload, key);
    try {
      const file = await this.#call(signal, async () => {
        await makeDurably(this.#root);
        await fs.mkdir(dirname(draft), { recursive: true });
        return fs.open(draft, "wx");
      });
      try {
        const buffer = Buffer.allocUnsafeSlow(Math.min(sizeBytes, WRITE_BYTES));
        for (let position = 0; position < sizeBytes; position += WRITE_BYTES) {
          const piece = buffer.subarray(0, sizeBytes - position);
          await source(piece, position);
          await this.#call(signal, () => file.writeFile(piece));
          // One large sync at the end would hold up the log's syncs on the same device.
          if ((position + piece.length) % SYNC_EVERY_BYTES === 0) await this.#call(signal, () => file.datasync());
        }
        await this.#call(signal, () => file.datasync());
      } finally {
        await this.#call(undefined, () => file.close());
      }
      await this.#call(signal, () => this.#publish(draft, key));
    } finally {
      // What this leaves is an unfinished upload like any other.
      await this.#call(undefined, () => fs.rm(upload, { recursive: true, force: true })).catch(() => {});
    }
  }

  async get(key: string, position: number, into: Uint8Array, signal: AbortSignal): Promise<number> {
    checkKey(key);
    return this.#call(signal, async () => {
      const file = await unlessMissing(fs.open(join(this.#root, key)));
      if (file === undefined) throw new ObjectStoreError("missing", `There is no ${join(this.#root, key)}`);
      try {
        let doneBytes = 0;
        while (doneBytes < into.length) {
          const { bytesRead } = await file.read(into, doneBytes, into.length - doneBytes, position + doneBytes);
          if (bytesRead === 0) break;
          doneBytes += bytesRead;
        }
        return doneBytes;
      } finally {
        await file.close();
      }
    });
  }

  async list(
    { prefix, shallow, page = "", limit = MAX_PAGE_KEYS }: ListRequest,
    signal: AbortSignal,
  ): Promise<Listing> {
    const listing: Listing = { objects: [], folders: [], next: undefined };
    const top = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    if (top !== "") checkKey(top.slice(0, -1));
    let last: string | undefined;
    for await (const key of this.#walk(this.#root, top, { prefix, shallow, page }, signal)) {
      if (listing.objects.length + listing.folders.length >= limit) return { ...listing, next: last };
      last = key;
      if (key.endsWith("/")) {
        listing.folders.push(key);
        continue;
      }
      const stats = await this.#call(signal, () => unlessMissing(fs.stat(join(this.#root, key))));
      if (stats) listing.objects.push({ key, sizeBytes: stats.size, modifiedMs: Math.floor(stats.mtimeMs) });
    }
    return listing;
  }

  async delete(keys: readonly string[], signal: AbortSignal): Promise<void> {
    keys.forEach(checkKey);
    for (const key of keys) await this.#call(signal, () => unlessMissing(fs.unlink(join(this.#root, key))));
    for (const folder of new Set(keys.map(dirname))) await this.#call(signal, () => this.#prune(folder));
  }

  async unfinishedUploads(prefix: string, signal: AbortSignal): Promise<UnfinishedUpload[]> {
    const uploads: UnfinishedUpload[] = [];
    const root = join(this.#root, UPLOADS);
    for await (const path of this.#walk(root, "", { prefix: "" }, signal)) {
      const [id = "", ...names] = path.split("/");
      const key = names.join("/");
      const stats = await this.#call(signal, () => unlessMissing(fs.stat(join(root, id))));
      if (stats && key.startsWith(prefix)) uploads.push({ key, id, startedMs: Math.floor(stats.mtimeMs) });
    }
    return uploads;
  }

  async abortUpload({ id }: UnfinishedUpload, signal: AbortSignal): Promise<void> {
    checkKey(id);
    await this.#call(signal, () => fs.rm(join(this.#root, UPLOADS, id), { recursive: true, force: true }));
  }

  close(): void {}

  async #publish(draft: string, key: string): Promise<void> {
    const path = join(this.#root, key);
    for (let tries = 1; ; tries++) {
      try {
        await fs.mkdir(dirname(path), { recursive: true });
        await fs.rename(draft, path);
        break;
      } catch (error) {
        if (systemCode(error) !== "ENOENT" || tries === MOVE_TRIES) throw error;
      }
    }
    // Every level, as whoever made a folder may not have synced its name yet.
    for (let name = key; name !== ".";) await syncFolder(join(this.#root, (name = dirname(name))));
  }

  /** Removes the folder and its parents while they are empty, and syncs the first that stays. */
  async #prune(folder: string): Promise<void> {
    for (; folder !== "."; folder = dirname(folder)) {
      const error: unknown = await unlessMissing(fs.rmdir(join(this.#root, folder))).catch((cause: unknown) => cause);
      if (error !== undefined) break;
    }
    await unlessMissing(syncFolder(join(this.#root, folder)));
  }

  /** The keys below a folder that the request selects, in order. A folder's name sorts with its slash, as a key does. */
  async *#walk(root: string, folder: string, request: ListRequest, signal: AbortSignal): AsyncGenerator<string> {
    const { prefix, shallow, page = "" } = request;
    const after = Buffer.from(page);
    const entries = await this.#call(signal, () =>
      unlessMissing(fs.readdir(join(root, folder), { withFileTypes: true })),
    );
    const keys = (entries ?? [])
      .filter(({ name }) => !name.startsWith("~"))
      .map((entry) => `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`)
      .filter((key) => key.startsWith(prefix))
      .map((key) => ({ key, bytes: Buffer.from(key) }))
      .sort((a, b) => a.bytes.compare(b.bytes));
    for (const { key, bytes } of keys) {
      const isLater = bytes.compare(after) > 0;
      if (shallow || !key.endsWith("/")) {
        if (isLater) yield key;
      } else if (isLater || page.startsWith(key)) yield* this.#walk(root, key, request, signal);
    }
  }

  #call<T>(signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    return this.#threads.run(async () => {
      signal?.throwIfAborted();
      try {
        return await task();
      } catch (cause) {
        if (cause instanceof ObjectStoreError) throw cause;
        const fault = REFUSALS.has(systemCode(cause) ?? "") ? "refused" : "unavailable";
        throw new ObjectStoreError(fault, `Cannot use ${this.#root}: ${messageOf(cause)}`, { cause });
      }
    });
  }
}

async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** Even the opening is off the loop, where the real disk's is not. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await fs.open(path);
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}

async function makeDurably(path: string): Promise<void> {
  const first = await fs.mkdir(path, { recursive: true });
  for (let made = path; first !== undefined && made.length >= first.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}
