// A small tmpfs in a mount namespace of its own, so that nothing is left mounted however the test ends.
import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { systemCode } from "../../../src/base/errors.ts";
import { Child } from "../../support/child.ts";

/** Returns the reason if this machine does not let it mount one. */
export async function mountSmallDisk(sizeMib: number) {
  const mountPoint = mkdtempSync(join(tmpdir(), "small-disk-"));
  // The namespace lasts until `cat` loses its input.
  const script = `mount -t tmpfs -o size=${sizeMib}m small "$0" && echo mounted && exec cat`;
  const holder = new Child("unshare", ["--user", "--map-root-user", "--mount", "sh", "-c", script, mountPoint]);
  try {
    await holder.printed(/^mounted$/m);
  } catch (error) {
    rmSync(mountPoint, { recursive: true });
    return holder.output.trim() || String(error);
  }
  const path = `/proc/${holder.process.pid}/root${mountPoint}`;
  const filler = join(path, "filler");
  return {
    /** The file system, as seen from outside the namespace. */
    path,
    /** Takes all that is free, as another process might. */
    fill(): void {
      const fd = openSync(filler, "a");
      try {
        for (let page = 0; page <= sizeMib * 256; page++) writeSync(fd, Buffer.alloc(4096));
        throw new Error(`${path} holds more than ${sizeMib} MiB.`);
      } catch (error) {
        if (systemCode(error) !== "ENOSPC") throw error;
      } finally {
        closeSync(fd);
      }
    },
    free: () => rmSync(filler),
    async unmount(): Promise<void> {
      await holder.end("SIGKILL");
      rmSync(mountPoint, { recursive: true });
    },
  };
}
