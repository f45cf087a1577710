import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { deleteTopic } from "../../simulation/workload/requests.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { freeAddresses } from "../../support/kafka.ts";
import { WireClient } from "../../support/wire-client.ts";
import { expectReadable, newTopic, write } from "./records.ts";

const launcher = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"];

test("10,000 partitions in two directories are written, recovered, read and deleted under ulimit -n 256", async () => {
  const home = mkdtempSync(join(tmpdir(), "tailrace-"));
  const dirs = [join(home, "a"), join(home, "b")];
  const [http] = await freeAddresses(1);
  const args = [`--http-port=${http.split(":")[1]}`];
  const start = () => spawnBroker({ launcher, args, config: { "log.dirs": dirs.join() } });
  let broker = await start();
  onTestFinished(() => broker.kill().then(() => rmSync(home, { recursive: true })));
  let client = await WireClient.connect(broker.bootstrap);
  const partitions = await newTopic(client, "many", 10_000);
  const writeAll = async () => {
    for (let i = 0; i < partitions.length; i += 500)
      expect(await write(client, partitions.slice(i, i + 500), 100)).toEqual([]);
  };
  await writeAll();
  await broker.kill();

  const starting = start();
  const get = async (path: string) => {
    const response = await fetch(`http://${http}${path}`);
    return `${response.status} ${await response.text()}`;
  };
  const seen = () => Promise.all([get("/healthz"), get("/readyz")]);
  const recovering = expect.stringMatching(/^503 recovering: .* \d+ of 10000 partitions checked/);
  await expect.poll(seen, { timeout: 30_000, interval: 20 }).toEqual(["200 ok\n", recovering]);
  broker = await starting;
  expect(await get("/readyz")).toBe("200 ready\n");
  client = await WireClient.connect(broker.bootstrap);
  await writeAll();
  await expectReadable(client, partitions);
  expect((await deleteTopic(client, "many")).error).toBe(0);
  await broker.stop();
  expect(broker.output()).not.toMatch(/EMFILE|could not/);
  expect(dirs.flatMap((dir) => readdirSync(dir)).filter((name) => name.startsWith("many"))).toEqual([]);
});
