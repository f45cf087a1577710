import type { Disk } from "../base/disk.ts";
import { readFile } from "../base/files.ts";
import { metadataFolder } from "../broker/directories.ts";
import { logKey } from "../log/checkpoint/checkpoint-file.ts";
import { readIdentity } from "../log/directory/data-directory.ts";
import type { LogId } from "../log/directory/partition-directory.ts";
import { metadataLogPath } from "../metadata/file-store.ts";
import { imageIn } from "../metadata/stored-image.ts";

/** The logs that a data directory should have, by `logKey`, or undefined if it does not hold the metadata. */
export async function logsPlacedIn(disk: Disk, dataPath: string): Promise<Map<string, LogId> | undefined> {
  const path = metadataLogPath(metadataFolder(dataPath));
  const file = await readFile(disk, path);
  if (file === undefined) return undefined;
  const { nodeId, directoryId } = (await readIdentity({ disk }, dataPath))!;
  const { topicsById, directories } = imageIn(file, path).image;
  const logs = new Map<string, LogId>();
  for (const [topicId, { name: topic }] of topicsById) {
    directories.of(topicId, nodeId).forEach((placedIn, partition) => {
      if (placedIn === directoryId) logs.set(logKey({ topicId, partition }), { topic, topicId, partition });
    });
  }
  return logs;
}
