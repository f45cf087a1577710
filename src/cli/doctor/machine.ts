// What Linux tells of itself under /proc and /sys. Elsewhere every answer is undefined.
import fs from "node:fs";

export interface Machine {
  text(path: string): string | undefined;
  /** The processes that have this file open, among those that we may look at. */
  holdersOf(path: string): number[];
}

export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const realMachine: Machine = {
  text: (path) => attempt(() => fs.readFileSync(path, "utf8")),
  holdersOf(path) {
    const list = (folder: string): string[] => attempt(() => fs.readdirSync(folder)) ?? [];
    const holds = (pid: string): boolean =>
      list(`/proc/${pid}/fd`).some((fd) => attempt(() => fs.readlinkSync(`/proc/${pid}/fd/${fd}`)) === path);
    return list("/proc")
      .filter((name) => /^\d+$/.test(name) && holds(name))
      .map(Number);
  },
};

/** The last number of a kernel setting, which for `tcp_rmem` and its like is the largest size. */
export function sysctl(machine: Machine, name: string): number | undefined {
  const text = machine.text(`/proc/sys/${name.replaceAll(".", "/")}`);
  return text === undefined ? undefined : Number(text.trim().split(/\s+/).at(-1));
}

export interface Mount {
  /** `major:minor`. */
  readonly device: string;
  readonly point: string;
  readonly type: string;
  readonly options: readonly string[];
}

/** The mount that holds a real path. The format is that of proc_pid_mountinfo(5). */
export function mountOf(machine: Machine, path: string): Mount | undefined {
  let found: Mount | undefined;
  for (const line of machine.text("/proc/self/mountinfo")?.split("\n") ?? []) {
    const fields = line.split(" ");
    const dash = fields.indexOf("-", 6);
    if (dash < 0) continue;
    const point = fields[4]!.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8)));
    const holds = `${path}/`.startsWith(point === "/" ? point : `${point}/`);
    if (!holds || point.length < (found?.point.length ?? 0)) continue;
    found = {
      device: fields[2]!,
      point,
      type: fields[dash + 1]!,
      options: `${fields[5]},${fields[dash + 3]}`.split(","),
    };
  }
  return found;
}
