import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startBroker } from "../../../src/index.ts";
import { eventually, isKafka, unique, useBroker } from "../rig/brokers.ts";
import { cells, commandsFor, numbered } from "./tailrace.ts";

const site = useBroker();
const { ok, json, attempt, start } = commandsFor(site);

describe("topics and configs", () => {
  it("creates, lists, describes, alters and deletes", async () => {
    const topic = unique("t");
    expect(await ok(`topics create ${topic} --partitions 2 --config retention.ms=5000000`)).toBe(
      `Created topic ${topic}, with 2 partitions and 1 replica of each.\n`,
    );
    expect(cells(await ok("topics list"))).toContainEqual([topic, "2", "1"]);
    await ok(`produce ${topic} --partition 1`, numbered(0, 3));
    await ok(`topics alter ${topic} --partitions 3 --set cleanup.policy=compact,delete --unset retention.ms`);
    const [described] = await json(`topics describe ${topic}`);
    expect(described.configs).toEqual({ "cleanup.policy": "compact,delete" });
    expect(described.partitions.map((it) => it.endOffset)).toEqual([0, 3, 0]);
    expect(cells(await ok(`topics describe ${topic}`))).toContainEqual(["1", "1", "1", "1", "0", "3"]);

    await ok(`configs alter --topic ${topic} --set segment.ms=7200000`);
    await eventually(async () =>
      expect(cells(await ok(`configs describe --topic ${topic} segment.ms`))[1]).toEqual([
        "segment.ms",
        "7200000",
        "topic",
      ]),
    );
    expect(await json(`topics delete ${topic}`)).toEqual([{ name: topic, deleted: true }]);
    expect(await json(`topics delete ${topic} --if-exists`)).toEqual([{ name: topic, deleted: false }]);
  });

  it("says which settings are stored and not acted on", async () => {
    const topic = unique("t");
    const created = await attempt(`topics create ${topic} --config preallocate=true --config segment.ms=7200000`);
    expect(created).toMatchObject({ code: 0, stderr: "Tailrace stores preallocate, but does not act on it.\n" });
    const altered = await attempt(`configs alter --topic ${topic} --set compression.lz4.level=3`);
    expect(altered).toMatchObject({ code: 0, stderr: expect.stringContaining("stores compression.lz4.level") });
  });

  it("deletes the topics that exist among several, and names the one that does not", async () => {
    const [first, missing, last] = [await site.createTopic(), unique("t"), await site.createTopic()];
    const { code, stdout, stderr } = await attempt(`topics delete ${first} ${missing} ${last} ${first}`);
    expect([code, stdout]).toEqual([1, `Deleted topic ${first}.\nDeleted topic ${last}.\n`]);
    expect(stderr).toContain(`Topic ${missing} was not deleted: it does not exist`);
    expect((await json("topics list")).filter(({ name }) => name === first || name === last)).toEqual([]);
  });

  it("tells of every topic that it deleted, though a whole request failed", async () => {
    const [first, last] = [await site.createTopic(), await site.createTopic()];
    // The first request is full, and the second has a name that the protocol cannot carry.
    const names = [first, ...Array.from({ length: 999 }, () => unique("t")), "x".repeat(40_000), last];
    const { code, stdout } = await attempt(["topics", "delete", ...names, "--json"]);
    expect(code).toBe(1);
    expect(JSON.parse(stdout).filter(({ error }) => !error)).toEqual(
      [first, last].map((name) => ({ name, deleted: true })),
    );
  });

  it("goes on after a name that fails, and says so in its exit status", async () => {
    const [taken, fresh] = [await site.createTopic(), unique("t")];
    const { code, stdout, stderr } = await attempt(`topics create ${taken} ${fresh}`);
    expect(code).toBe(1);
    expect(stdout).toContain(`Created topic ${fresh}`);
    expect(stderr).toMatch(/exists already.*--if-not-exists/);
    await ok(`topics create ${taken} --if-not-exists`);
  });

  it("changes nothing when one part of an alteration is refused", async () => {
    const topic = await site.createTopic({ partitions: 2 });
    expect((await attempt(`topics alter ${topic} --partitions 1 --set retention.ms=1`)).code).toBe(1);
    expect((await json(`topics describe ${topic}`))[0].configs).toEqual({});
  });
});

describe("groups", () => {
  it("shows lag, previews a reset, resets and deletes", async () => {
    const [topic, group] = [await site.createTopic(), unique("g")];
    await ok(`produce ${topic}`, numbered(0, 10));
    await ok(`consume ${topic} --group ${group} --from-beginning --max-messages 4`);
    const lag = async () => (await json(`groups describe ${group}`)).lag;
    expect(cells(await ok(`groups describe ${group}`))).toContainEqual([topic, "0", "4", "10", "6", "-"]);

    const preview = await attempt(`groups reset ${group} --to-earliest`);
    expect(cells(preview.stdout)[1]).toEqual([topic, "0", "4", "0", "10"]);
    expect(preview.stderr).toContain("--execute");
    expect(await lag()).toBe(6);
    await ok(`groups reset ${group} --shift-by -3 --execute`);
    expect(await lag()).toBe(9);
    const target = async (flags) => (await json(`groups reset ${group} --topic ${topic}:0 ${flags}`)).offsets[0];
    expect(await target("--to-offset 99")).toMatchObject({ offset: 10, isClamped: true });
    expect(await target("--to-time 1h")).toMatchObject({ offset: 0 });
    expect(await target("--to-time 2200-01-01T00:00Z")).toMatchObject({ offset: 10 });

    await ok(`groups delete ${group}`);
    expect(await attempt(`groups describe ${group}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("groups list"),
    });
  });

  it("refuses to reset or delete a group that has members", async () => {
    const [topic, group] = [await site.createTopic(), unique("g")];
    await ok(`produce ${topic}`, "a\n");
    const member = start(`consume ${topic} --group ${group} --from-beginning`);
    await member.printed(/a/);
    for (const words of [`groups reset ${group} --topic ${topic} --to-latest --execute`, `groups delete ${group}`]) {
      expect(await attempt(words)).toMatchObject({ code: 1, stderr: expect.stringMatching(/stop its consumers/i) });
    }
    await member.end("SIGINT");
  });

  it("lets no terminal escape through", async () => {
    const [topic, group] = [await site.createTopic(), `${unique("g")}\x1b[2J\n\u009b\u202e`];
    const reset = await attempt(["groups", "reset", group, "--topic", topic, "--to-latest", "--execute"]);
    const missing = await attempt(["groups", "delete", `${group}!`]);
    const shown = [await ok("groups list"), await ok(["groups", "describe", group]), reset.stderr, missing.stderr];
    for (const text of shown) expect(text).toContain("\\u001b[2J\\u000a\\u009b\\u202e");
    expect((await json("groups list")).map((it) => it.group)).toContain(group);
    await ok(["groups", "delete", group]);
  });
});

it("shows the data directories and the cluster", async () => {
  const topic = await site.createTopic();
  await ok(`produce ${topic}`, "x".repeat(5000));
  expect(cells(await ok(`log-dirs --topic ${topic}`))[1].slice(2)).toEqual([topic, "0", "5.1 kB", "current"]);
  expect(await json("cluster status")).toMatchObject({ isHealthy: true, brokers: [{ nodeId: 1, state: "up" }] });
  expect(await json("cluster rebalance")).toMatchObject({ state: "done", moves: [] });
});

it.skipIf(isKafka)("moves replicas to another data directory", async () => {
  const folder = mkdtempSync(join(tmpdir(), "tailrace-dirs-"));
  const paths = [join(folder, "a"), join(folder, "b")];
  const broker = await startBroker({ config: { "log.dirs": paths.join() } });
  onTestFinished(() => broker.stop().then(() => rmSync(folder, { recursive: true })));
  const { ok, json } = commandsFor(broker);
  await ok("topics create t --partitions 3");
  await ok("produce t --partition 1", numbered(0, 1000));
  const held = async () => (await json("log-dirs --topic t")).map(({ replicas }) => replicas.map((it) => it.partition));
  await ok(["log-dirs", "move", "t", "--broker", "1", "--to", paths[0]!]);
  await eventually(async () => expect(await held()).toEqual([[0, 1, 2], []]));
  await ok(["log-dirs", "move", "t", "--broker", "1", "--to", paths[1]!, "--partition", "1"]);
  await eventually(async () => expect(await held()).toEqual([[0, 2], [1]]));
  expect(await ok("consume t --to-end")).toBe(numbered(0, 1000));
});

it.each([
  ["topics create t --partitions 0", 2, "1 or more"],
  ["topics alter t", 2, "Say what to change"],
  ["topics describe no-such-topic", 1, "tailrace topics list"],
  ["configs describe", 2, "exactly one of"],
  ["configs alter --broker 1 --unset log.retention.mss", 1, "no setting log.retention.mss"],
  ["configs describe --broker 9", 1, "no broker 9"],
  ["groups reset g --to-time 2027-02-30T00:00Z", 2, "with its zone"],
  ["groups reset g --to-time 1700000000", 2, "milliseconds"],
  ["groups reset no-such-group --to-latest", 1, "--topic"],
  ["consume no-such-topic", 1, "tailrace topics list"],
  ["consume t --group g --offset 3", 2, "groups reset"],
  ["produce t no-such-file", 1, "no such file"],
  ["cluster drain 1", 1, "add one first"],
  ["cluster drain 9", 1, "the brokers are 1"],
])("answers `%s` with one line", async (words, code, advice) => {
  const outcome = await attempt(words);
  expect(outcome).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(advice) });
  expect(outcome.stderr.trimEnd()).not.toContain("\n");
});

describe.skipIf(isKafka)("a broker out of reach", () => {
  async function stoppedBroker() {
    const broker = await startBroker();
    await broker.stop();
    return broker;
  }

  it("is named when nothing listens", async () => {
    const stopped = await stoppedBroker();
    const { code, stderr } = await commandsFor(stopped).attempt("topics list");
    expect(code).toBe(1);
    expect(stderr).toContain(stopped.bootstrap);
    expect(stderr).toContain("--bootstrap-server");
  });

  it("is explained when it is the advertised address", async () => {
    const { bootstrap } = await stoppedBroker();
    const broker = await startBroker({ config: { "advertised.listeners": `PLAINTEXT://${bootstrap}` } });
    try {
      for (const words of ["produce t", "consume t", "groups list"]) {
        const { code, stderr } = await commandsFor(broker).attempt(`${words} --timeout 1s`, "a\n");
        expect([words, code, stderr]).toEqual([words, 1, expect.stringContaining("advertised.listeners")]);
        expect(stderr).toContain(bootstrap);
      }
    } finally {
      await broker.stop();
    }
  });
});
