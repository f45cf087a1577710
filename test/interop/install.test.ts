// The ways in that the README gives, from the last commit, on a machine that has only Node and git.
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { LISTENING } from "../support/broker-process.ts";
import { Child, REPO_ROOT, run } from "../support/child.ts";
import { createTopic, storedBatches } from "../support/stored.ts";
import { WireClient } from "../support/wire-client.ts";

/** A user's shell: without what the `npm run` around this test has added. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(NODE_ENV$|npm_(?!config_)|npm_config_local_prefix$)/.test(name)),
  ),
  PATH: process.env
    .PATH!.split(delimiter)
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(delimiter),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
};

let scratch: string;
let clone: string;

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), "tailrace-install-"));
  clone = join(scratch, "clone");
  await run("git", ["clone", "--quiet", REPO_ROOT, clone]);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** Large batches in every codec, so that the worker and each native package have to load. */
async function expectToServe(bootstrap: string): Promise<void> {
  await createTopic(bootstrap, "installed");
  const client = await WireClient.connect(bootstrap);
  for (const compression of COMPRESSIONS) {
    const records = buildBatch([{ value: "x".repeat(compression === "none" ? 500_000 : 5_000_000) }], { compression });
    const topicData = [{ name: "installed", partitionData: [{ index: 0, records }] }];
    await client.call(Produce, 12, { acks: -1, timeoutMs: 30_000, topicData });
  }
  await client.close();
  expect((await storedBatches(bootstrap, "installed")).map((batch) => batch.compression)).toEqual(COMPRESSIONS);
}

/** Runs a command that prints its address, uses it, and stops it with a signal to that process alone. */
async function expectToServeUntilSigterm(cwd: string, command: string, ...args: string[]): Promise<void> {
  // A group of its own, so that a server that outlives the command can still be ended.
  const child = new Child(command, args, { cwd, env, detached: true });
  onTestFinished(({ task }) => {
    if (task.result?.state === "fail" && child.process.stdout.readable) process.kill(-child.process.pid!, "SIGKILL");
  });
  const [, bootstrap] = await child.printed(LISTENING);
  await expectToServe(bootstrap!);
  const exit = new Promise((resolve) => child.process.once("exit", (code, signal) => resolve(code ?? signal)));
  child.process.kill("SIGTERM");
  expect(await exit, child.output).toBe(0);
  await expect(WireClient.connect(bootstrap!)).rejects.toThrow("ECONNREFUSED");
}

test("npm start in a bare clone installs, builds, serves and stops", async () => {
  await expectToServeUntilSigterm(clone, "npm", "start", "--", "--port", "0");
  expect(readdirSync(join(clone, "tailrace-data"))).toContain("installed-0");
  expect((await run("git", ["status", "--porcelain"], { cwd: clone })).stdout).toBe("");
});

const SOURCES = {
  "a tarball": async () => {
    await run("npm", ["pack", "--pack-destination", scratch], { cwd: clone, env });
    return join(
      scratch,
      readdirSync(scratch).find((name) => name.endsWith(".tgz"))!,
    );
  },
  "a git URL": async () => `git+${pathToFileURL(clone).href}`,
};

const EMBEDDING = `
startBroker({ config: { "num.partitions": 1 } }).then((broker) => {
  console.log("listening on " + broker.bootstrap);
  process.once("SIGTERM", () => broker.stop());
});`;

const TYPED_USE = `
import { type RunningBroker, StartError, startBroker } from "tailrace";
const started: Promise<RunningBroker> = startBroker({ port: 0, dataDir: "data", config: { "num.partitions": 3 } });
export const address: Promise<string> = started.then((broker) => broker.stop().then(() => broker.bootstrap));
export const codeOf = (error: unknown) => (error instanceof StartError ? error.code : undefined);
// @ts-expect-error: a port is a number
startBroker({ port: "9092" });`;

const TYPED_CLIENT = `
import { Client, json } from "tailrace/client";
const producer = new Client({ bootstrap: "localhost:9092" }).producer({ value: json<{ total: number }>() });
// @ts-expect-error: a total is a number
producer.send({ topic: "orders", value: { total: "12" } });`;

describe.each(Object.entries(SOURCES))("installed from %s", (_, source) => {
  let project: string;

  beforeAll(async () => {
    project = mkdtempSync(join(scratch, "project-"));
    writeFileSync(join(project, "package.json"), "{}");
    await run("npm", ["install", await source()], { cwd: project, env, timeoutMs: 300_000 });
  });

  test("the command works", async () => {
    const command = join(project, "node_modules/.bin/tailrace");
    await expectToServeUntilSigterm(project, command, "start", "--port", "0");
  });

  test.each([
    ["import", "embed.mjs", `import { startBroker } from "tailrace";`],
    ["require", "embed.cjs", `const { startBroker } = require("tailrace");`],
  ])("%s works", async (_, file, firstLine) => {
    writeFileSync(join(project, file), firstLine + EMBEDDING);
    await expectToServeUntilSigterm(project, process.execPath, file);
  });

  test.each(["nodenext", "node16"])("the client's types check from both kinds of module, under %s", async (module) => {
    const files = ["client.mts", "client.cts"];
    for (const file of files) writeFileSync(join(project, file), TYPED_CLIENT);
    const typeRoots = [join(REPO_ROOT, "node_modules/@types")];
    await expectToCheck(files, { module, typeRoots, types: ["node"] });
  });

  test("a TypeScript project without Node's types checks", async () => {
    const files = ["use.mts", "use.cts"];
    for (const file of files) writeFileSync(join(project, file), TYPED_USE);
    await expectToCheck(files, { module: "nodenext", types: [] });
  });

  async function expectToCheck(files: string[], options: object): Promise<void> {
    const compilerOptions = { strict: true, lib: ["es2022"], noEmit: true, ...options };
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
    const tsc = join(REPO_ROOT, "node_modules/typescript/bin/tsc");
    expect(await run(process.execPath, [tsc], { cwd: project, env, allowFailure: true })).toMatchObject({
      code: 0,
      stdout: "",
    });
  }
});
