import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface DataFolder {
  readonly path: string | undefined;
  /** Removes it if it was temporary. */
  readonly release: () => Promise<void>;
}

export function givenFolder(path: string | undefined): DataFolder {
  return { path, release: async () => {} };
}

export async function temporaryFolder(): Promise<DataFolder> {
  const path = await mkdtemp(join(tmpdir(), "tailrace-"));
  return { path, release: () => rm(path, { recursive: true, force: true }) };
}
