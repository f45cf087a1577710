import { randomBytes, randomInt, randomUUID } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { KIB, MIB } from "../../base/bytes.ts";
import { size } from "../../base/figures.ts";
import type { Finding } from "./finding.ts";

const MAX_FILE_BYTES = 512 * MIB;
const PHASE_MS = 1000;
const PAGE_BYTES = 4 * KIB;
/** So few of the file's pages are dirty at once that the kernel cannot sort them into runs. */
const RANDOM_WRITES_PER_SYNC = 256;
const SLOW_SYNC_MS = 5;

export interface DiskSpeed {
  readonly sequentialBytesPerSecond: number;
  readonly randomBytesPerSecond: number;
  readonly syncMedianMs: number;
  readonly syncP99Ms: number;
}

/** Writes at most a tenth of the free space, to a file that has no name and so goes however this process ends. */
export function measureDisk(folder: string, freeBytes: number): DiskSpeed {
  const path = join(folder, `.doctor-${randomUUID()}`);
  const fd = fs.openSync(path, "wx", 0o600);
  try {
    fs.unlinkSync(path);
    const block = randomBytes(MIB);
    const blocks = Math.max(1, Math.floor(Math.min(MAX_FILE_BYTES, freeBytes / 10) / MIB));
    let fileBytes = 0;
    const sequentialMs = timeRounds(fd, Math.ceil(blocks / 16), () => {
      for (let count = 0; count < 16 && fileBytes < blocks * MIB; count++) fileBytes += fs.writeSync(fd, block);
    });
    const randomMs = timeRounds(fd, Infinity, () => {
      for (let count = 0; count < RANDOM_WRITES_PER_SYNC; count++) {
        fs.writeSync(fd, block, 0, PAGE_BYTES, randomInt(Math.ceil(fileBytes / PAGE_BYTES)) * PAGE_BYTES);
      }
    });
    // As in the journal, whose files are written before their use.
    let position = 0;
    const syncMs = timeRounds(fd, Infinity, () => {
      position = (position + fs.writeSync(fd, block, 0, PAGE_BYTES, position)) % fileBytes;
    }).sort((a, b) => a - b);
    return {
      sequentialBytesPerSecond: perSecond(fileBytes, sequentialMs),
      randomBytesPerSecond: perSecond(randomMs.length * RANDOM_WRITES_PER_SYNC * PAGE_BYTES, randomMs),
      syncMedianMs: syncMs[syncMs.length >> 1]!,
      syncP99Ms: syncMs[Math.floor(syncMs.length * 0.99)]!,
    };
  } finally {
    fs.closeSync(fd);
  }
}

/** The time of each round of writes with its sync. */
function timeRounds(fd: number, maxRounds: number, write: () => void): number[] {
  const roundsMs: number[] = [];
  for (const endMs = performance.now() + PHASE_MS; roundsMs.length < maxRounds && performance.now() < endMs;) {
    const startMs = performance.now();
    write();
    fs.fdatasyncSync(fd);
    roundsMs.push(performance.now() - startMs);
  }
  return roundsMs;
}

function perSecond(sizeBytes: number, roundsMs: readonly number[]): number {
  return Math.round((1000 * sizeBytes) / roundsMs.reduce((sum, ms) => sum + ms));
}

export function judgeDisk(path: string, speed: DiskSpeed): Finding[] {
  const { sequentialBytesPerSecond: sequential, randomBytesPerSecond: random, syncMedianMs, syncP99Ms } = speed;
  const writes = `The disk of ${path} writes ${size(sequential)}/s in sequence, and ${size(random)}/s in random 4 KiB pages.`;
  const found = `A small write and its sync take ${syncMedianMs.toFixed(2)} ms there; p99 is ${syncP99Ms.toFixed(2)} ms.`;
  return [
    { check: "disk-writes", level: "ok", found: writes },
    syncMedianMs < SLOW_SYNC_MS
      ? { check: "disk-sync", level: "ok", found }
      : {
          check: "disk-sync",
          level: "advice",
          found,
          why: "Every acks=all reply waits for a sync. Use a faster disk, or give up the sync where replicas are enough.",
          fix: ["tailrace topics alter TOPIC --set durability=page-cache"],
        },
  ];
}
