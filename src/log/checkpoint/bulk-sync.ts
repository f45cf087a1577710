import { pacer } from "../../base/clock.ts";
import type { Fd } from "../../base/disk.ts";
import { identityPath } from "../directory/data-directory.ts";
import type { Log } from "../log.ts";
import type { Storage } from "../storage.ts";

/** Syncs many logs with one sync of their whole file system, in place of up to three syncs each. */
export class BulkSync {
  readonly #storage: Storage;
  /** Open from recovery on, so that a sync through it hears of every failed write. */
  #witness: Fd | undefined;

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  open(): void {
    this.#witness = this.#storage.host.disk.open(identityPath(this.#storage.path), "existing");
  }

  /** Whether that many logs are worth it, and the system can do it. */
  suits(logCount: number): boolean {
    const { host, path, tuning } = this.#storage;
    return logCount >= tuning.fileSystemSyncLogs && host.disk.canSyncFileSystem(path);
  }

  /** Makes durable what these logs have written out, and leaves their own syncs nothing to do for it. */
  async sync(logs: readonly Log[]): Promise<void> {
    const { host, health } = this.#storage;
    const pace = pacer(host.clock);
    const afterSync: (() => void)[] = [];
    for (const log of logs) {
      if (log.retired) continue;
      afterSync.push(log.directory.expectSync());
      for (const { file } of log.segments) if (file.needsSync) afterSync.push(file.expectSync());
      await pace();
    }
    await health.synced(host.disk.syncFileSystem(this.#witness!));
    for (const mark of afterSync) mark();
  }

  close(): void {
    if (this.#witness !== undefined) this.#storage.host.disk.close(this.#witness);
  }
}
