import fs from "node:fs";
import { dirname } from "node:path";
import { messageOf, systemCode } from "../../base/errors.ts";
import { type Finding, shellWord } from "./finding.ts";

const check = "data-dir";

/** The real folder whose disk holds the data directory, if that can be told, and what stands in a broker's way. */
export function locate(path: string): { folder?: string; findings: Finding[] } {
  let folder: string | undefined;
  try {
    folder = nearestFolder(path);
    fs.accessSync(folder, fs.constants.R_OK | fs.constants.W_OK | fs.constants.X_OK);
    return { folder, findings: [] };
  } catch (error) {
    const fix = [`namei -l ${shellWord(path)}`];
    // The mount's own check tells of that.
    if (systemCode(error) === "EROFS") return { folder, findings: [] };
    if (systemCode(error) === "EACCES") {
      const found = `This user may not ${folder === undefined ? "look at" : "write to"} ${path}.`;
      const why = "A broker could not start as this user. If it runs as another, run the doctor as that one.";
      return { folder, findings: [{ check, level: "unknown", found, why, fix }] };
    }
    const found = `${path} cannot be a directory (${messageOf(error)}).`;
    return { folder, findings: [{ check, level: "problem", found, why: "A broker cannot start on it.", fix }] };
  }
}

/** A data directory that does not exist yet would be made on this one's file system. */
function nearestFolder(path: string): string {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (stats === undefined && dirname(path) !== path) return nearestFolder(dirname(path));
  if (stats?.isDirectory() === false) throw new Error(`${path} is a file`);
  return fs.realpathSync(path);
}
