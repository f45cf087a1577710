// The system calls that Node lacks, through koffi. The constants are Linux's, the same on x64 and arm64.
import { createRequire } from "node:module";
import { promisify } from "node:util";
import type * as Koffi from "koffi";
import type { Fd } from "../base/disk.ts";

const PROT_READ = 1;
const MAP_SHARED = 1;
const ADVICE = { normal: 0, random: 1, dontNeed: 4 };
const FALLOC_FL_KEEP_SIZE = 1;
const SOL_SOCKET = 1;
const SOCKET_OPTIONS = { sendBuffer: 7, receiveBuffer: 8 };

export interface SystemCalls {
  /** The number of bytes sent, or -1 on any failure, a full socket included. */
  sendFile(socket: Fd, file: Fd, position: number, length: number): number;
  /** To within a page; undefined if the kernel does not say. */
  cachedBytes(file: Fd, position: number, length: number): number | undefined;
  isCached(file: Fd, position: number, length: number): boolean;
  advise(file: Fd, advice: keyof typeof ADVICE): void;
  allocate(file: Fd, position: number, length: number): void;
  syncFileSystem(file: Fd): Promise<void>;
  setSocketOption(socket: Fd, option: keyof typeof SOCKET_OPTIONS, value: number): void;
}

let loaded: SystemCalls | undefined;

/** Loaded on first use. Undefined on other systems, where reads are copied and all count as cold. */
export function systemCalls(): SystemCalls | undefined {
  return hasSystemCalls ? (loaded ??= load()) : undefined;
}

export const hasSystemCalls: boolean = process.platform === "linux" && ["x64", "arm64"].includes(process.arch);

type Call = (...parameters: unknown[]) => number;

function load(): SystemCalls {
  const koffi = createRequire(import.meta.url)("koffi") as typeof Koffi;
  // No path means the process itself, which has the C library whether that is glibc or musl.
  const libc = koffi.load(null);
  const sendfile: Call = libc.func("long sendfile(int, int, void *, size_t)");
  const mmap: Call = libc.func("intptr_t mmap(intptr_t, size_t, int, int, int, long)");
  const mincore: Call = libc.func("int mincore(intptr_t, size_t, void *)");
  const munmap: Call = libc.func("int munmap(intptr_t, size_t)");
  const setsockopt: Call = libc.func("int setsockopt(int, int, int, void *, unsigned int)");
  const fadvise: Call = libc.func("int posix_fadvise(int, long, long, int)");
  const fallocate: Call = libc.func("int fallocate(int, int, long, long)");
  const pageBytes = (libc.func("int getpagesize()") as Call)();
  // Both processors are little-endian, and a position in a segment fits in the low half.
  const offset = new Uint32Array(2);
  let residency = Buffer.alloc(0);

  const cachedBytes: SystemCalls["cachedBytes"] = (file, position, length) => {
    const start = position - (position % pageBytes);
    const sizeBytes = position + length - start;
    const pages = Math.ceil(sizeBytes / pageBytes);
    if (pages > residency.length) residency = Buffer.alloc(2 * pages);
    const address = mmap(0, sizeBytes, PROT_READ, MAP_SHARED, file, start);
    if (address === -1) return undefined;
    const failed = mincore(address, sizeBytes, residency) !== 0;
    munmap(address, sizeBytes);
    let missingPages = 0;
    for (let page = 0; page < pages; page++) missingPages += ~residency[page]! & 1;
    return failed ? undefined : Math.max(0, length - missingPages * pageBytes);
  };

  return {
    sendFile(socket, file, position, length) {
      offset[0] = position;
      offset[1] = 0;
      return sendfile(socket, file, offset, length);
    },
    cachedBytes,
    isCached: (file, position, length) => cachedBytes(file, position, length) === length,
    advise(file, advice) {
      fadvise(file, 0, 0, ADVICE[advice]);
    },
    allocate(file, position, length) {
      fallocate(file, FALLOC_FL_KEEP_SIZE, position, length);
    },
    async syncFileSystem(file) {
      const syncfs = promisify(libc.func("int syncfs(int)").async) as (file: Fd) => Promise<number>;
      // The call runs on another thread, whose errno cannot be read.
      if ((await syncfs(file)) !== 0) throw Object.assign(new Error("EIO: syncfs failed"), { code: "EIO" });
    },
    setSocketOption(socket, option, value) {
      setsockopt(socket, SOL_SOCKET, SOCKET_OPTIONS[option], Int32Array.of(value), 4);
    },
  };
}
