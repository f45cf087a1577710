import { join } from "node:path";
import { randomUuid } from "../../base/uuid.ts";
import type { Storage } from "../storage.ts";

/** A path that no partition can have. A file name has at most 255 bytes, and a topic's can have 249. */
export function uniquePath(storage: Storage, name: string, ending: string): string {
  return join(storage.path, `${name.slice(0, 220 - ending.length)}.${randomUuid(storage.host)}${ending}`);
}

/** Renames a directory out of the way, and returns its new path. */
export function setAside(storage: Storage, name: string, why: "delete" | "stray"): string {
  const aside = uniquePath(storage, name, `-${why}`);
  storage.host.disk.rename(join(storage.path, name), aside);
  return aside;
}

/** Keeps a directory that holds no partition of ours out of the way. Nothing of it is deleted. Returns its new path. */
export function setStrayAside(storage: Storage, name: string): string {
  const aside = setAside(storage, name, "stray");
  storage.host.logger.warn(`${name} is not known to belong to a current topic, and is kept as ${aside}.`);
  return aside;
}
