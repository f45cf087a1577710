import type { Uuid } from "../../base/uuid.ts";
import { LAYOUT_VERSION, type Stamp } from "./layout.ts";
import type { View } from "./shared-log.ts";

/** What a broker knows before it looks at the store. */
export interface Reader {
  readonly clusterId: Uuid;
  /** The last entry in its copy. */
  readonly last: Stamp | undefined;
  readonly copyPath: string;
  readonly isStarting: boolean;
}

const RESTORE = 'stop every broker and run "tailrace cluster restore" with their data directories';

/**
 * Why the broker must not follow this store, as the rest of a sentence that begins with the store's name. To follow
 * one that has lost entries would reuse epochs and producer ids, and delete the topics that it does not know.
 */
export function breakInLineage(view: View, { clusterId, last, copyPath, isStarting }: Reader): string | undefined {
  if (view.log === undefined) {
    return `is empty, but this broker belongs to cluster ${clusterId}. Check etcd.endpoints and etcd.prefix; if etcd has lost its data, ${RESTORE}`;
  }
  const { origin, head } = view.log;
  if (origin.version !== LAYOUT_VERSION) {
    return `has layout version ${origin.version}, and this release reads only version ${LAYOUT_VERSION}`;
  }
  if (origin.clusterId !== clusterId) {
    return `holds cluster ${origin.clusterId}, but this broker's data belongs to cluster ${clusterId}. Check etcd.endpoints and etcd.prefix; to join that cluster, start with an empty data directory`;
  }
  if (last === undefined) return undefined;
  if (last.history !== origin.history && last.sequence <= origin.supersedes) {
    return isStarting ? undefined : "has been restored while this broker ran. Start the broker again";
  }
  if (last.history === "") {
    return "holds this cluster as it was before this broker last ran alone. Give etcd.prefix an empty prefix";
  }
  if (head.sequence < last.sequence) {
    return `has gone backwards: it ends at change ${head.sequence}, and this broker has seen change ${last.sequence}. If etcd was restored from a backup, ${RESTORE}`;
  }
  if (last.history !== origin.history) {
    return `was restored from an older copy than this broker's. To keep the newer changes, ${RESTORE} and --force; to drop them, delete ${copyPath}`;
  }
  if (descendsFrom(view, head, last)) return undefined;
  return `has another history than this broker has seen, as it does after running on from a backup. To keep the brokers' history, ${RESTORE}; to keep etcd's, delete ${copyPath}`;
}

/**
 * Whether the directory has been put back to an earlier state. Its broker appends only right after the last entry in its
 * copy, so a crash leaves the copy at most one entry short of the last that it wrote.
 */
export function isOutdated({ lastWritten }: View, directoryId: Uuid, last: Stamp | undefined): boolean {
  return last !== undefined && (lastWritten.get(directoryId)?.sequence ?? 0) > last.sequence + 1;
}

function descendsFrom({ entries: [next], lastWritten }: View, head: Stamp, last: Stamp): boolean {
  if (head.sequence === last.sequence) return head.id === last.id;
  if (next?.stamp.sequence === last.sequence + 1) return next.stamp.parent === last.id;
  // The entries between are gone. Whoever wrote our last one has it too, and so writes to no history that lacks it.
  return last.writer === "" || (lastWritten.get(last.writer)?.sequence ?? 0) >= last.sequence;
}
