import { readdir, readFile, stat } from "node:fs/promises";

export interface Descriptors {
  readonly open: number;
  readonly limit: number;
}

const FOLDER = "/proc/self/fd";

/** Undefined where there is no /proc, or no descriptor left to read it with. */
export async function descriptors(): Promise<Descriptors | undefined> {
  try {
    const limit = /^Max open files +(\d+)/m.exec(await readFile("/proc/self/limits", "utf8"))?.[1];
    // From Linux 6.2 the folder's size is the count. A listing has its own descriptor in it.
    const open = (await stat(FOLDER)).size || (await readdir(FOLDER)).length - 1;
    return limit === undefined ? undefined : { open, limit: Number(limit) };
  } catch {
    return undefined;
  }
}
