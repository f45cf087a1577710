import fs from "node:fs";
import { join } from "node:path";
import { entryOf } from "../../base/maps.ts";
import { systemCalls } from "../../host/system-calls.ts";
import { isPartitionDirectoryName, splitPartitionDirectoryName } from "../../log/names.ts";
import { attempt } from "./machine.ts";

export interface CachedTopic {
  readonly topic: string;
  sizeBytes: number;
  /** Null where the system does not tell. */
  cachedBytes: number | null;
}

/** The largest first. It reads no records, and so changes nothing in the cache. Files may go while it runs. */
export function cachedTopics(dataDirs: readonly string[]): CachedTopic[] {
  const topics = new Map<string, CachedTopic>();
  const list = (folder: string): string[] => attempt(() => fs.readdirSync(folder)) ?? [];
  for (const dataDir of dataDirs) {
    for (const folder of list(dataDir).filter(isPartitionDirectoryName)) {
      const { topic } = splitPartitionDirectoryName(folder);
      const total = entryOf(topics, topic, () => ({ topic, sizeBytes: 0, cachedBytes: 0 }));
      for (const name of list(join(dataDir, folder)).filter((each) => each.endsWith(".log"))) {
        const path = join(dataDir, folder, name);
        const sizeBytes = attempt(() => fs.statSync(path).size);
        if (!sizeBytes) continue;
        const cachedBytes = attempt(() => cachedBytesOf(path, sizeBytes));
        if (cachedBytes === undefined && !fs.existsSync(path)) continue;
        total.sizeBytes += sizeBytes;
        total.cachedBytes =
          cachedBytes === undefined || total.cachedBytes === null ? null : total.cachedBytes + cachedBytes;
      }
    }
  }
  return [...topics.values()].sort((a, b) => b.sizeBytes - a.sizeBytes);
}

function cachedBytesOf(path: string, sizeBytes: number): number | undefined {
  // To a user who may not write the file, mincore(2) reports every page as cached.
  fs.accessSync(path, fs.constants.W_OK);
  const fd = fs.openSync(path, "r");
  try {
    return systemCalls()?.cachedBytes(fd, 0, sizeBytes);
  } finally {
    fs.closeSync(fd);
  }
}
