import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/incremental-alter-configs.ts";
import { Child } from "../../support/child.ts";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { means, numbered, PROTOCOLS, range } from "./means.ts";

const site = useBroker();
const { committed, write } = means(site);

const WORKER = fileURLToPath(new URL("worker.mjs", import.meta.url));
const PARTITIONS = 4;
const RECORDS = 600;
const KILLS = 6;
const SESSION_MS = 1000;
const GROUP_RESOURCE = 32;

test.each(PROTOCOLS)(
  "members that are killed at random moments skip nothing, under the %s protocol",
  async (protocol) => {
    const [topic, group] = [await site.createTopic({ partitions: PARTITIONS }), unique("group")];
    const values = numbered(0, RECORDS);
    for (const partition of range(0, PARTITIONS)) await write(topic, values, { partition });
    const configs = [{ name: "consumer.session.timeout.ms", configOperation: 0, value: `${SESSION_MS}` }];
    const resources = [{ resourceType: GROUP_RESOURCE, resourceName: group, configs }];
    const { responses } = await site.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
    expect(responses).toMatchObject([{ error: 0 }]);

    const directory = mkdtempSync(join(tmpdir(), "handled-"));
    const file = join(directory, "handled");
    writeFileSync(file, "");
    const handled = () => readFileSync(file, "utf8").split("\n").slice(0, -1);
    const session = protocol === "classic" && { sessionTimeoutMs: SESSION_MS, heartbeatIntervalMs: 100 };
    const options = { group, topics: [topic], protocol, commitIntervalMs: 5, maxBatchRecords: 20, ...session };
    const start = (slot: number) =>
      new Child(process.execPath, [
        WORKER,
        JSON.stringify({ bootstrap: site.bootstrap, file, byBatch: slot, options }),
      ]);
    const workers = [start(0), start(1)];
    onTestFinished(async () => {
      await Promise.all(workers.map((worker) => worker.end("SIGKILL")));
      rmSync(directory, { recursive: true });
    });

    for (const [round, delayMs] of fc.sample(fc.nat(60), { seed: 6, numRuns: KILLS }).entries()) {
      const before = handled().length;
      await eventually(() => {
        const lines = handled();
        expect(lines.length > before + 20 || new Set(lines).size === PARTITIONS * RECORDS).toBe(true);
      });
      await sleep(delayMs);
      // Now one, now the other, now both.
      for (const slot of [[0], [1], [0, 1]][round % 3]!) {
        expect(await workers[slot]!.end("SIGKILL"), workers[slot]!.output).toMatchObject({ signal: "SIGKILL" });
        workers[slot] = start(slot);
      }
      const offsets = await committed(group, topic, PARTITIONS);
      const done = new Set(handled());
      const promised = offsets.flatMap((offset, partition) =>
        range(0, Math.max(offset, 0)).map((n) => `${partition}:${n}`),
      );
      expect(promised.filter((each) => !done.has(each))).toEqual([]);
    }
    await eventually(async () =>
      expect(await committed(group, topic, PARTITIONS)).toEqual(Array(PARTITIONS).fill(RECORDS)),
    );
    expect(new Set(handled()).size).toBe(PARTITIONS * RECORDS);
  },
);
