import { basename, dirname, join } from "node:path/posix";
import { Directory, type Node } from "./directory.ts";
import { File } from "./file.ts";
import { PAGE_BYTES } from "./pages.ts";
import type { Random } from "./random.ts";

export function systemError(code: string, subject: string): Error {
  return Object.assign(new Error(`${code}: ${subject}`), { code });
}

/** A machine's tree of files. Tests use it to look at them, and to damage them, behind the broker's back. */
export class FileSystem {
  readonly #root: Directory;

  constructor(root = new Directory()) {
    this.#root = root;
  }

  clone(): FileSystem {
    return new FileSystem(this.#root.clone());
  }

  afterPowerCut(random: Random): FileSystem {
    return new FileSystem(this.#root.afterPowerCut(random));
  }

  find(path: string): Node | undefined {
    let node: Node | undefined = this.#root;
    for (const name of path.split("/")) {
      if (name !== "") node = node instanceof Directory ? node.cached.get(name) : undefined;
    }
    return node;
  }

  file(path: string): File {
    const node = this.find(path);
    if (node instanceof File) return node;
    throw systemError(node ? "EISDIR" : "ENOENT", path);
  }

  directory(path: string): Directory {
    const node = this.find(path);
    if (node instanceof Directory) return node;
    throw systemError(node ? "ENOTDIR" : "ENOENT", path);
  }

  link(path: string, node: Node | undefined): void {
    this.directory(dirname(path)).change([[basename(path), node]]);
  }

  rename(from: string, to: string): void {
    const [node, replaced] = [this.find(from), this.find(to)];
    if (!node) throw systemError("ENOENT", from);
    if (replaced instanceof File && node instanceof Directory) throw systemError("ENOTDIR", to);
    if (replaced instanceof Directory && node instanceof File) throw systemError("EISDIR", to);
    if (replaced instanceof Directory && replaced.cached.size > 0) throw systemError("ENOTEMPTY", to);
    if (dirname(from) === dirname(to)) {
      this.directory(dirname(to)).change([
        [basename(from), undefined],
        [basename(to), node],
      ]);
    } else {
      this.link(to, node);
      this.link(from, undefined);
    }
  }

  /** The paths of all the files at or under a path. */
  files(path = "/"): string[] {
    const node = this.find(path);
    if (node instanceof Directory)
      return [...node.cached.keys()].sort().flatMap((name) => this.files(join(path, name)));
    return node ? [path] : [];
  }

  /** The node at a path, and all that are under it. */
  nodes(path: string): Node[] {
    const node = this.find(path)!;
    const names = node instanceof Directory ? [...node.cached.keys()] : [];
    return [node, ...names.flatMap((name) => this.nodes(join(path, name)))];
  }

  usedBytes(node: Node = this.#root): number {
    let total = 0;
    if (node instanceof Directory) for (const child of node.cached.values()) total += this.usedBytes(child);
    else for (const page of node.cached.pages) if (page) total += PAGE_BYTES;
    return total;
  }

  read(path: string): Buffer {
    const { cached } = this.file(path);
    const bytes = Buffer.alloc(cached.sizeBytes);
    cached.read(bytes, 0, bytes.length, 0);
    return bytes;
  }

  /** Durably replaces a file, or removes whatever has that name. */
  put(path: string, bytes: Uint8Array | undefined): void {
    const file = bytes && new File();
    file?.change(file.cached.writing(bytes!, 0));
    file?.syncUpTo(file.unsynced.mark());
    this.swap(path, file);
  }

  /** Durably gives a name to a node, as mounting does, and returns the one that had it. */
  swap(path: string, node: Node | undefined): Node | undefined {
    const before = this.find(path);
    this.link(path, node);
    const parent = this.directory(dirname(path));
    parent.syncUpTo(parent.unsynced.mark());
    return before;
  }

  flipBit(path: string, position: number, bit = 0): void {
    const file = this.file(path);
    file.cached.flipBit(position, bit);
    if (position < file.durable.sizeBytes) file.durable.flipBit(position, bit);
  }
}
