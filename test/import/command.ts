import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { run } from "../support/child.ts";
import { CLI } from "../support/stored-log.ts";

export function tailraceImport(sources: readonly string[], dataDir: string, ...flags: string[]) {
  return run(process.execPath, [CLI, "import", ...sources, "--data-dir", dataDir, ...flags], { allowFailure: true });
}

/** Changes with any name, time or byte in the tree. */
export function fingerprint(root: string): string {
  const hash = createHash("sha256");
  for (const name of ["", ...readdirSync(root, { recursive: true, encoding: "utf8" }).sort()]) {
    const stats = statSync(join(root, name));
    hash.update(`${name} ${stats.ctimeMs}`).update(stats.isFile() ? readFileSync(join(root, name)) : "");
  }
  return hash.digest("hex");
}
