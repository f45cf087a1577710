import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { segmentFileName } from "../../src/log/names.ts";
import { tailraceLog } from "../support/stored-log.ts";
import { eventually, Rig } from "./rig.ts";

const VALUES = ["first", "second", "third"];

/** A stopped cluster of two, in which those brokers' copies of the second record are damaged and then repaired. */
async function repaired(nodeIds: number[]) {
  const rig = await Rig.start({ "leader.imbalance.check.interval.seconds": 1 }, 2);
  await rig.createTopic("t", [1, 2]);
  for (const value of VALUES) await rig.write(1, "t", [value]);
  await rig.cluster.stop();
  for (const nodeId of nodeIds) {
    expect(await tailraceLog("verify", rig.folderOf(nodeId))).toMatchObject({ code: 0 });
    const path = rig.folderOf(nodeId, "t-0", segmentFileName(0, ".log"));
    writeFileSync(path, readFileSync(path, "latin1").replaceAll("second", "sec0nd"), "latin1");
    expect(await tailraceLog("verify", rig.folderOf(nodeId))).toMatchObject({ code: 1 });
    expect(await tailraceLog("verify", "--repair", rig.folderOf(nodeId))).toMatchObject({ code: 0 });
  }
  await rig.open();
  return rig;
}

test.for([1, 2])("a repair of broker %i loses no record that the other replica has", async (nodeId) => {
  const rig = await repaired([nodeId]);
  await eventually(async () => {
    expect(await rig.untilIsr("t", [1, 2])).toBe(1);
    expect(await rig.fetch(1, "t")).toMatchObject({ values: VALUES });
    expect(rig.stored(1, "t").toString("hex")).toBe(rig.stored(2, "t").toString("hex"));
  });
});

test("where every replica was repaired, the rest of the records are served and copied", async () => {
  const rig = await repaired([1, 2]);
  await eventually(async () => {
    expect(await rig.untilIsr("t", [1, 2])).toBe(1);
    expect(await rig.fetch(1, "t")).toMatchObject({ values: ["first", "third"] });
  });
  await eventually(() => rig.write(1, "t", ["fourth"]));
});
