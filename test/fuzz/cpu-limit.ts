import assert from "node:assert/strict";

/** Far more than any input here takes where the work is linear. A busy machine does not add to it. */
const MAX_CPU_MS = 5000;

export async function withinCpuLimit(what: string, work: () => unknown): Promise<void> {
  const before = process.cpuUsage();
  await work();
  const cpuMs = Math.round(process.cpuUsage(before).user / 1000);
  assert.ok(cpuMs < MAX_CPU_MS, `${what} took ${cpuMs} ms of CPU`);
}
