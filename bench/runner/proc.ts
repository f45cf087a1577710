// What Linux reports of a process.
import { readFileSync } from "node:fs";

/** USER_HZ, which is 100 on x64 and arm64. */
const TICKS_PER_SECOND = 100;

/** User and system time of all its threads. */
function cpuSeconds(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const afterName = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (Number(afterName[11]) + Number(afterName[12])) / TICKS_PER_SECOND;
}

/** Starts counting. The function returned gives the CPU time that the processes have used since. */
export function countCpuSeconds(pids: readonly number[]): () => number {
  const total = (): number => pids.reduce((sum, pid) => sum + cpuSeconds(pid), 0);
  const before = total();
  return () => total() - before;
}

export function residentBytes(pid: number): number {
  return Number(/^VmRSS:\s+(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024;
}
