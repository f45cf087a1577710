import { expect, test } from "vitest";
import type { Disk } from "../../src/base/disk.ts";
import { readFile } from "../../src/base/files.ts";
import type { Host } from "../../src/base/host.ts";
import { Broker } from "../../src/broker/broker.ts";
import { readingDisk } from "../../src/cli/log-output.ts";
import { LiveConfig } from "../../src/config/live-config.ts";
import { loadConfig } from "../../src/config/load.ts";
import { Copy } from "../../src/import/copy.ts";
import { Findings } from "../../src/import/findings.ts";
import { planImport } from "../../src/import/plan.ts";
import { simulate } from "../simulation/world/world.ts";
import { batch, kafkaDirectory, named } from "./kafka-directory.ts";

const path = "/data";
/** A simulation cannot wait for a real thread. */
const sourceDisk: Disk = { ...readingDisk, readAsync: async (...args) => readingDisk.read(...args) };

test.for([true, false])(
  "a power cut at any step leaves nothing that starts unless whole (one sync for all: %s)",
  async (syncsAtOnce) => {
    const files = { [named(0)]: batch(0, 2), [named(2)]: batch(2) };
    const given = loadConfig({ dataDir: path });
    const [config, findings] = [new LiveConfig(given), new Findings()];
    const plan = await planImport(sourceDisk, [kafkaDirectory(files)], config, findings);
    const options = { sourceDisk, path, config, findings, keepsDamage: false, checkSource() {} };
    const copy = (host: Host) => {
      const disk = Object.assign(host.disk, { canSyncFileSystem: () => syncsAtOnce });
      return new Copy({ ...host, disk }, plan, options).run(() => {});
    };
    let refusalCount = 0;
    for (let cutAt = 1, isDone = false; !isDone; cutAt++) {
      await simulate(cutAt, async (world) => {
        const machine = world.addMachine();
        let host = machine.boot();
        let stepCount = 0;
        machine.drive.onStep = () => {
          if (++stepCount === cutAt) machine.crash("power-cut");
        };
        isDone = await Promise.race([
          copy(host).then(
            () => machine.running,
            () => false,
          ),
          machine.crashed.then(() => false),
        ]);
        if (isDone) machine.crash("power-cut");
        host = machine.boot();
        if (host.disk.sizeOf(`${path}/tailrace.json`) === undefined) {
          expect(isDone).toBe(false);
          if (host.disk.sizeOf(path) !== undefined && host.disk.list(path).some((name) => name !== ".lock")) {
            await expect(Broker.start(host, given)).rejects.toThrow("unfinished import");
            refusalCount++;
          }
          await copy((host = machine.boot()));
        }
        const broker = await Broker.start(host, given);
        expect([...broker.inside.services.metadata.image.topicsByName.keys()]).toEqual(["t"]);
        await broker.stop();
        for (const [name, bytes] of Object.entries(files))
          expect(await readFile(host.disk, `${path}/t-0/${name}`)).toEqual(bytes);
        expect(machine.log.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
      });
    }
    expect(refusalCount).toBeGreaterThan(10);
  },
);
