import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { workerJobs } from "../../src/host/jobs.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { admitBatch, BatchRefusal } from "../../src/protocol/records/admit.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { firstRecordAtOrAfter } from "../../src/protocol/records/search.ts";
import { DEFAULT_POLICY, NOW_MS } from "./support/batches.ts";

const directory = mkdtempSync(join(tmpdir(), "tailrace-jobs-"));
const entry = join(directory, "worker.mjs");

beforeAll(async () => {
  const source = (path) => fileURLToPath(new URL(path, import.meta.url));
  await build({
    entryPoints: { worker: source("support/test-worker.ts"), jobs: source("../../src/host/jobs.ts") },
    bundle: true,
    platform: "node",
    format: "esm",
    outdir: directory,
    outExtension: { ".js": ".mjs" },
  });
});
afterAll(() => rmSync(directory, { recursive: true }));

function pool(options = {}) {
  const jobs = workerJobs({ entry, maxWorkers: 1, ...options });
  onTestFinished(() => jobs.close());
  return { jobs, run: (name, input) => jobs.run({ name }, input) };
}

test("workers start as they are needed, up to the limit", async () => {
  const { run } = pool({ maxWorkers: 2 });
  expect(await run("thread")).toBe(await run("thread"));
  expect(new Set(await Promise.all(Array.from({ length: 20 }, () => run("thread")))).size).toBe(2);
});

test("an idle worker ends, and the next job starts another", async () => {
  const { run } = pool({ idleMs: 5 });
  const first = await run("thread");
  await sleep(50);
  expect(await run("thread")).not.toBe(first);
});

test("the input is copied at once, even for a job that has to wait", async () => {
  const { run } = pool();
  const bytes = Uint8Array.of(1, 2, 3);
  const results = Promise.all([run("echo", { bytes }), run("echo", { bytes, names: new Set(["a"]) })]);
  bytes.fill(0);
  const original = Uint8Array.of(1, 2, 3);
  expect(await results).toEqual([{ bytes: original }, { bytes: original, names: new Set(["a"]) }]);
});

test("only the bytes in view are copied", async () => {
  expect(await pool().run("backing-size", { parts: [Buffer.alloc(MIB).subarray(7, 17)] })).toBe(10);
});

test("a job that throws or is unknown rejects, and its worker goes on", async () => {
  const { run } = pool();
  const thread = await run("thread");
  await expect(run("throw", "no good")).rejects.toThrow("no good");
  await expect(run("missing")).rejects.toThrow("missing");
  await expect(run("echo", () => {})).rejects.toThrow("cloned");
  expect(await run("thread")).toBe(thread);
});

test("a crash costs only the job that was running", async () => {
  const { run } = pool();
  expect(await Promise.allSettled([run("exit"), run("echo", 1)])).toMatchObject([
    { reason: { message: expect.stringContaining("code 3") } },
    { value: 1 },
  ]);
});

test("a worker that cannot start fails each job", async () => {
  const { run } = pool({ entry: join(directory, "absent.mjs") });
  const results = await Promise.allSettled([run("echo"), run("echo")]);
  expect(results.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
});

test("closing rejects the running, the waiting and the later jobs", async () => {
  const { jobs, run } = pool();
  await run("thread");
  const earlier = Promise.allSettled([run("hang"), run("echo")]);
  await jobs.close();
  expect((await earlier).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  await expect(run("echo")).rejects.toThrow("stopped");
});

test.each([
  ["closed", "await jobs.close();", 0],
  ["left idle", "", 1],
])("a process run with --input-type gets its answer and exits, with the pool %s", async (_name, last, workers) => {
  const script = `
    import { workerJobs } from ${JSON.stringify(pathToFileURL(join(directory, "jobs.mjs")))};
    let alive = 0;
    process.on("worker", (worker) => { alive++; worker.on("exit", () => alive--); });
    const jobs = workerJobs({ entry: ${JSON.stringify(entry)}, idleMs: 600000 });
    const answer = await jobs.run({ name: "echo" }, "hello");
    ${last}
    console.log(answer, String(alive));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", script], {
    timeout: 30_000,
  });
  expect(stdout.trim()).toBe(`hello ${workers}`);
});

test("the built worker checks, recompresses and searches batches", async () => {
  const { jobs } = pool({ entry: undefined });
  const value = Buffer.alloc(3 * MIB, "tailrace");
  const policy = { ...DEFAULT_POLICY, "compression.type": "zstd" };
  const batch = () => buildBatch([{ value, timestampMs: NOW_MS }], { compression: "lz4" });

  const stored = await admitBatch(batch(), policy, NOW_MS, 13, jobs);
  const [{ compression, records }] = readBatches(stored);
  expect([compression, records[0].value.equals(value)]).toEqual(["zstd", true]);
  expect(await firstRecordAtOrAfter(stored, 0, 0, jobs)).toEqual({ offset: 0, timestampMs: NOW_MS });

  const refusal = await admitBatch(batch(), { ...policy, "cleanup.policy": ["compact"] }, NOW_MS, 13, jobs);
  expect(refusal).toBeInstanceOf(BatchRefusal);
  expect(refusal).toMatchObject({ error: Errors.INVALID_RECORD, recordErrors: [{ batchIndex: 0 }] });
});

test("long jobs keep their state through a pause, each on a thread that short jobs do not wait for", async () => {
  const { jobs, run } = pool({ idleMs: 1 });
  const [first, second] = await Promise.all([jobs.begin({ name: "count" }, 10), jobs.begin({ name: "count" }, 20)]);
  expect(await Promise.all([first.step("add", 1), second.step("add", 2), run("echo", 3)])).toEqual([11, 22, 3]);
  await sleep(20);
  expect(await first.step("add", 1)).toBe(12);
  await expect(second.step("exit")).rejects.toThrow("code 3");
  second.end();
  expect(await (await jobs.begin({ name: "count" }, 30)).step("add", 1)).toBe(31);
});
