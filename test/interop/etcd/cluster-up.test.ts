import { once } from "node:events";
import { rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Child } from "../../support/child.ts";
import { CLI, clientForTest, createTopic, leaderOf, valuesOf, write } from "./rig.ts";
import { temporaryFolder } from "../../support/folder.ts";

const UP = /The cluster is up at ([^,\s]+)/;

function up(folder: string, args: string[] = [], env = process.env) {
  const child = new Child(process.execPath, [CLI, "cluster", "up", "--port=0", `--data-dir=${folder}`, ...args], {
    env,
  });
  onTestFinished(() => child.end("SIGTERM").then(() => {}));
  return child;
}

const pidsOf = ({ stdout }: Child) => Array.from(stdout.matchAll(/pid (\d+)/g), ([, pid]) => Number(pid));

test("it runs a cluster, outlives a broker, stops every part, and keeps the data even without etcd's", async () => {
  const folder = temporaryFolder();
  const values: string[] = [];
  for (const round of ["new", "again", "without etcd's data"]) {
    if (round === "without etcd's data") rmSync(join(folder, "etcd"), { recursive: true });
    const cluster = up(folder, [], { ...process.env, ETCD_NAME: "another" });
    const client = await clientForTest((await cluster.printed(UP))[1]!);
    if (round === "new") {
      await createTopic(client, "t");
      expect((await leaderOf(client, "t")).replicaNodes).toHaveLength(3);
      const second = up(folder);
      expect([(await second.exited).code, second.stderr]).toEqual([1, expect.stringContaining("is in use")]);
      process.kill(pidsOf(cluster)[3]!, "SIGKILL");
      await cluster.printed(/Broker 3 has ended \(SIGKILL\)/);
    }
    await write(client, "t", round);
    values.push(round);
    expect(await valuesOf(client, "t")).toEqual(values);
    expect(await cluster.end("SIGINT")).toMatchObject({ code: 0 });
    expect(cluster.output).not.toContain("Waiting for");
    expect(pidsOf(cluster)).toHaveLength(4);
    for (const pid of pidsOf(cluster)) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  }
});

test("a broker that cannot start stops the rest", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const folder = temporaryFolder();
  const failed = up(folder, ["--brokers=1", `--port=${(server.address() as AddressInfo).port}`]);
  expect(await failed.exited).toMatchObject({ code: 1 });
  expect(failed.stdout).toMatch(/\[1\] .*in use[^]*Broker 1 has ended[^]*Stopped/);
  // An etcd that was left would still have its data locked.
  await up(folder, ["--brokers=1"]).printed(UP);
});

test("it says how to install etcd", async () => {
  const cluster = up(temporaryFolder(), [], { PATH: temporaryFolder() });
  expect(await cluster.exited).toMatchObject({ code: 1 });
  expect(cluster.stderr).toContain("apt-get install etcd-server");
});
