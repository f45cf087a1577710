import { dirname, join } from "node:path/posix";
import type { Disk, DiskSpace, Fd } from "../../../src/base/disk.ts";
import { Directory } from "./directory.ts";
import type { DiskCall, Drive } from "./drive.ts";
import { type FileSystem, systemError } from "./file-system.ts";
import { File } from "./file.ts";
import type { Lifetime } from "./lifetime.ts";
import { PAGE_BYTES } from "./pages.ts";
import type { Random } from "./random.ts";

interface Descriptor {
  readonly file: File;
  readonly path: string;
  callsInFlight: number;
}

const FIRST_FD = 3;
const ROOMY_BYTES = 2 ** 36;

/** One process's system calls on a drive. */
export class SimulatedDisk implements Disk {
  readonly #drive: Drive;
  /** A crash gives the drive a new tree, and leaves this one to the dead process. */
  readonly #files: FileSystem;
  readonly #lifetime: Lifetime;
  readonly #random: Random;
  readonly #descriptors: (Descriptor | undefined)[] = [];
  readonly #locks = new Set<string>();

  constructor(drive: Drive, lifetime: Lifetime, random: Random) {
    this.#drive = drive;
    this.#files = drive.files;
    this.#lifetime = lifetime;
    this.#random = random;
    lifetime.onEnd(() => (drive.openDescriptors = 0));
  }

  get openPaths(): string[] {
    return this.#descriptors.flatMap((descriptor) => descriptor?.path ?? []);
  }

  open(path: string, mode: "existing" | "create" | "private"): Fd {
    if (mode !== "existing" && !this.#files.find(path)) {
      this.#attempt({ kind: "create", path });
      this.#files.link(path, new File());
    }
    let fd = FIRST_FD;
    while (this.#descriptors[fd]) fd++;
    this.#descriptors[fd] = { file: this.#files.file(path), path, callsInFlight: 0 };
    this.#countDescriptors(1);
    return fd;
  }

  close(fd: Fd): void {
    const { path, callsInFlight } = this.#descriptor(fd);
    if (callsInFlight > 0) throw this.#lifetime.violation(`${path} was closed with a call in flight`);
    this.#descriptors[fd] = undefined;
    this.#countDescriptors(-1);
  }

  write(fd: Fd, chunks: readonly Uint8Array[], position: number): void {
    const { file, path } = this.#descriptor(fd);
    const bytes = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
    const fault = this.#step({ kind: "write", path });
    const roomBytes = this.#roomFor(file, path, position, bytes.length);
    const doneBytes = fault ? this.#random.integer(0, Math.max(0, roomBytes - 1)) : roomBytes;
    if (doneBytes > 0) file.change(file.cached.writing(bytes.subarray(0, doneBytes), position));
    if (fault || doneBytes < bytes.length) throw systemError(fault ?? "ENOSPC", path);
  }

  read(fd: Fd, into: Uint8Array, at: number, length: number, position: number): number {
    const { file, path } = this.#descriptor(fd);
    if (at < 0 || length < 0 || position < 0 || at + length > into.length) {
      throw this.#lifetime.violation(`A read of ${path} is out of bounds`);
    }
    const fault = this.#lifetime.alive && this.#drive.fault({ kind: "read", path });
    if (fault) throw systemError(fault, path);
    return file.cached.read(into, at, length, position);
  }

  readAsync(fd: Fd, into: Uint8Array, at: number, length: number, position: number): Promise<number> {
    return this.#laterOn(fd, () => this.read(fd, into, at, length, position));
  }

  isCached(fd: Fd): boolean {
    this.#descriptor(fd);
    return !this.#random.chance(this.#drive.coldChance);
  }

  evict(fd: Fd): void {
    this.#descriptor(fd).file.evict();
  }

  allocate(fd: Fd): void {
    this.#descriptor(fd);
  }

  truncate(fd: Fd, sizeBytes: number): void {
    const { file, path } = this.#descriptor(fd);
    this.#attempt({ kind: "truncate", path });
    file.change(file.cached.truncating(sizeBytes));
  }

  sync(fd: Fd): Promise<void> {
    const { file, path } = this.#descriptor(fd);
    const mark = file.unsynced.mark();
    const call = this.#countSync({ kind: "sync", path });
    return this.#laterOn(fd, () => {
      const fault = this.#step(call);
      if (fault) {
        file.failSyncUpTo(mark, this.#random);
        throw systemError(fault, path);
      }
      if (!this.#drive.skipsSync(call)) file.syncUpTo(mark);
    });
  }

  async syncDirectory(path: string): Promise<void> {
    const directory = this.#files.directory(path);
    const mark = directory.unsynced.mark();
    const call = this.#countSync({ kind: "syncDirectory", path });
    await this.#later(() => {
      this.#attempt(call);
      if (!this.#drive.skipsSync(call)) directory.syncUpTo(mark);
    });
  }

  sizeOf(path: string): number | undefined {
    const node = this.#files.find(path);
    return node instanceof Directory ? PAGE_BYTES : node?.cached.sizeBytes;
  }

  list(path: string): string[] {
    return this.#random.shuffled(this.#files.directory(path).cached.keys());
  }

  makeDirectory(path: string): void {
    const node = this.#files.find(path);
    if (node instanceof File) throw systemError("EEXIST", path);
    if (node) return;
    this.makeDirectory(dirname(path));
    this.#attempt({ kind: "makeDirectory", path });
    this.#files.link(path, new Directory());
  }

  rename(from: string, to: string): void {
    this.#attempt({ kind: "rename", path: to });
    this.#files.rename(from, to);
  }

  /** A tree goes one name at a time, and each path is looked up when its turn comes. */
  async remove(path: string): Promise<void> {
    const names = await this.#later(() => (this.#files.find(path) instanceof Directory ? this.list(path) : []));
    await Promise.all(names.map((name) => this.remove(join(path, name))));
    await this.#later(() => {
      const node = this.#files.find(path);
      if (!node) return;
      if (node instanceof Directory && node.cached.size > 0) throw systemError("ENOTEMPTY", path);
      this.#attempt({ kind: "remove", path });
      this.#files.link(path, undefined);
    });
  }

  sliceBytes(): number {
    return 16 * 1024;
  }

  canSyncFileSystem(): boolean {
    return true;
  }

  syncFileSystem(fd: Fd): Promise<void> {
    const { path } = this.#descriptor(fd);
    const mount = this.#drive.mountOf(path);
    const marks = this.#files.nodes(mount).map((node) => [node, node.unsynced.mark()] as const);
    const call = this.#countSync({ kind: "syncFileSystem", path });
    return this.#laterOn(fd, () => {
      this.#attempt(call);
      if (!this.#drive.skipsSync(call)) for (const [node, mark] of marks) node.syncUpTo(mark);
    });
  }

  space(path: string): DiskSpace {
    const mount = this.#drive.mountOf(path);
    const totalBytes = this.#drive.capacityOf(path);
    const usedBytes = this.#files.usedBytes(this.#files.directory(mount));
    const deviceId = [...this.#drive.mounts.keys()].indexOf(mount);
    return { totalBytes, usedBytes, freeBytes: Math.max(0, totalBytes - usedBytes), deviceId };
  }

  lock(path: string): (() => void) | undefined {
    if (this.#locks.has(path)) return undefined;
    const fd = this.open(path, "create");
    this.#locks.add(path);
    return () => {
      this.#locks.delete(path);
      this.close(fd);
    };
  }

  #descriptor(fd: Fd): Descriptor {
    const descriptor = this.#descriptors[fd];
    if (!descriptor) throw this.#lifetime.violation(`Descriptor ${fd} was used while closed`);
    return descriptor;
  }

  /** Returns the code with which the step fails, if it does. The process may die here. */
  #step(call: DiskCall): string | undefined {
    if (!this.#lifetime.alive) return undefined;
    this.#drive.steps++;
    this.#drive.onStep(call);
    return this.#lifetime.alive ? this.#drive.fault(call) : undefined;
  }

  #attempt(call: DiskCall): void {
    const fault = this.#step(call);
    if (fault) throw systemError(fault, call.path);
  }

  /** How much of a write fits. Pages that the file already has cost nothing. */
  #roomFor(file: File, path: string, position: number, length: number): number {
    if (this.#drive.capacityOf(path) >= ROOMY_BYTES) return length;
    let freePages = Math.floor(this.space(path).freeBytes / PAGE_BYTES);
    for (let index = Math.floor(position / PAGE_BYTES); index * PAGE_BYTES < position + length; index++) {
      if (!file.cached.pages[index] && freePages-- === 0) return Math.max(0, index * PAGE_BYTES - position);
    }
    return length;
  }

  #later<T>(work: () => T): Promise<T> {
    const { slowestCallMs, stallChance } = this.#drive;
    const stallMs = this.#random.chance(stallChance) ? this.#random.magnitude(10, 500) : 0;
    return this.#lifetime.later(this.#random.magnitude(0.02, slowestCallMs) + stallMs, work);
  }

  #laterOn<T>(fd: Fd, work: () => T): Promise<T> {
    const descriptor = this.#descriptor(fd);
    descriptor.callsInFlight++;
    return this.#later(() => {
      descriptor.callsInFlight--;
      return work();
    });
  }

  #countSync(call: DiskCall): DiskCall {
    if (this.#lifetime.alive) this.#drive.syncs.push(call);
    return call;
  }

  #countDescriptors(change: number): void {
    if (!this.#lifetime.alive) return;
    const drive = this.#drive;
    drive.openDescriptors += change;
    drive.mostOpenDescriptors = Math.max(drive.mostOpenDescriptors, drive.openDescriptors);
  }
}
