import { cutLastFile } from "../cut/apply.ts";
import type { Log } from "../log.ts";
import { baseOffsetIn } from "../names.ts";

/** Removes what a checkpoint had cut from the log. Returns the names that are left. */
export async function finishCut(log: Log, names: readonly string[]): Promise<string[]> {
  const { directory, active } = log;
  const isCut = (name: string): boolean => (baseOffsetIn(name) ?? -1) >= active.baseOffset;
  for (const baseOffset of new Set(names.filter(isCut).map(baseOffsetIn))) await directory.removeSegment(baseOffset!);
  cutLastFile(log);
  await log.segments.at(-2)?.file.sync();
  await directory.sync();
  log.generation++;
  log.markChanged();
  return names.filter((name) => !isCut(name));
}
