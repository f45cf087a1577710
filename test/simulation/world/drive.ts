import { GIB } from "../../../src/base/bytes.ts";
import { Directory } from "./directory.ts";
import { FileSystem } from "./file-system.ts";

export const CAPACITY_BYTES = 1024 * GIB;

export interface DiskCall {
  readonly kind:
    | "create"
    | "write"
    | "read"
    | "truncate"
    | "sync"
    | "syncDirectory"
    | "syncFileSystem"
    | "makeDirectory"
    | "rename"
    | "remove";
  /** For a call on a descriptor, the path that it was opened by. */
  readonly path: string;
}

/** What outlives a process: a machine's files, and how its device behaves. Tests set the fields as they go. */
export class Drive {
  files = new FileSystem();
  capacityBytes = CAPACITY_BYTES;
  /** The capacities of directories that are file systems of their own. */
  readonly mounts = new Map<string, number>();
  /** An asynchronous call takes up to this long. */
  slowestCallMs = 20;
  /** How often a call takes far longer still, so that much else happens while it is in flight. */
  stallChance = 0;
  /** How often `isCached` says no. */
  coldChance = 0.2;
  /** The code, such as `EIO` or `ENOSPC`, with which a call fails. A failed write may be done in part. */
  fault: (call: DiskCall) => string | undefined = () => undefined;
  /** The syncs that report success and do nothing. */
  skipsSync: (call: DiskCall) => boolean = () => false;
  /** Called before each step. */
  onStep: (call: DiskCall) => void = () => {};

  /** A step is a call that changes something, or the moment at which a sync takes effect. */
  steps = 0;
  /** Every `sync` and `syncDirectory` so far. */
  readonly syncs: DiskCall[] = [];
  openDescriptors = 0;
  mostOpenDescriptors = 0;

  /** Durably makes a directory under the root, as a file system of its own. */
  mount(path: string, capacityBytes = CAPACITY_BYTES): void {
    this.mounts.set(path, capacityBytes);
    if (!this.files.find(path)) this.files.swap(path, new Directory());
  }

  mountOf(path: string): string {
    return [...this.mounts.keys()].find((mount) => `${path}/`.startsWith(`${mount}/`)) ?? "/";
  }

  capacityOf(path: string): number {
    return this.mounts.get(this.mountOf(path)) ?? this.capacityBytes;
  }
}
