import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { startCluster } from "../../src/index.ts";
import { REPO_ROOT, run } from "../support/child.ts";
import { temporaryFolder } from "../support/folder.ts";
import { eventually, Rig } from "./rig.ts";

const PROGRAM = `
import { startCluster } from "tailrace";
import { Client, string } from "tailrace/client";

const cluster = await startCluster();
const client = new Client({ bootstrap: cluster.bootstrap });
const producer = client.producer({ value: string });
const send = async () => console.log((await producer.send({ topic: "t", value: "v" })).offset);
await send();
await cluster.kill(1);
await send();
await cluster.restart(1);
await client.close();
await cluster.isolate(2);
await cluster.kill(3);
await Promise.all([cluster.stop(), cluster.stop()]);
`;

test("it is silent, and after any faults its stop lets the process end and leaves no file", async () => {
  const temporary = temporaryFolder();
  const options = { cwd: REPO_ROOT, env: { TMPDIR: temporary }, timeoutMs: 50_000 };
  const ended = await run(process.execPath, ["--input-type=module", "--eval", PROGRAM], options);
  expect(ended).toEqual({ code: 0, stdout: "0\n1\n", stderr: "" });
  expect(readdirSync(temporary)).toEqual([]);
});

test("started again on its folder, it has its records", async () => {
  const rig = await Rig.start();
  await rig.createTopic("t");
  await rig.write(1, "t", ["a"]);
  await rig.cluster.stop();
  await expect(rig.cluster.restart(1)).rejects.toThrow("The cluster has been stopped.");
  await rig.open();
  const leader = await rig.untilIsr("t", [1, 2, 3]);
  await eventually(async () => expect(await rig.fetch(leader, "t")).toMatchObject({ values: ["a"] }));
  await expect(rig.cluster.kill(4)).rejects.toThrow("There is no broker 4; the ids are 1 to 3.");
});

test.each([
  [{ brokers: 0 }, "brokers is 0"],
  [{ config: { "node.id": 7 } }, "startCluster sets node.id itself."],
  [{ config: { "num.partitions": "many" } }, "num.partitions"],
])("it refuses %j", async (options, words) => {
  await expect(startCluster(options)).rejects.toMatchObject({
    code: "INVALID_CONFIG",
    message: expect.stringContaining(words),
  });
});
