// Brings the machine to the same state before every run.
import { closeSync, openSync, unlinkSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../src/base/bytes.ts";
import { run } from "../../test/support/child.ts";
import { countCpuSeconds } from "./proc.ts";

const QUIET_WINDOW_MS = 200;
const QUIET_CPU_SECONDS = 0.025;
const QUIET_TIMEOUT_MS = 15_000;

/** Writes out dirty pages, so that no run pays for an earlier one. */
export async function syncDisk(directory: string): Promise<void> {
  await run("sync", ["--file-system", directory]);
}

/** Waits until the processes have stopped compiling, collecting garbage and deleting files. */
export async function untilQuiet(pids: readonly number[]): Promise<void> {
  for (let waitedMs = 0; waitedMs < QUIET_TIMEOUT_MS; waitedMs += QUIET_WINDOW_MS) {
    const usedSeconds = countCpuSeconds(pids);
    await sleep(QUIET_WINDOW_MS);
    if (usedSeconds() <= QUIET_CPU_SECONDS) return;
  }
  console.error(`warning: a broker is still busy after ${QUIET_TIMEOUT_MS / 1000} s without load`);
}

/**
 * Fills that much page cache and frees it. A virtual machine hands free memory back to its host within seconds, and
 * the next write to such a page costs several times more, billed to the writer.
 */
export function touchPageCache(directory: string, sizeBytes: number): void {
  const path = join(directory, "scratch");
  const chunk = Buffer.alloc(MIB, 1);
  const fd = openSync(path, "w");
  unlinkSync(path);
  for (let written = 0; written < sizeBytes;) written += writeSync(fd, chunk);
  closeSync(fd);
}
