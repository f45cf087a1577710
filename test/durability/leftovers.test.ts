import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { temporaryFolder } from "../support/folder.ts";

test("of the folders that name no topic, only those without a byte are removed", async () => {
  const dataDir = temporaryFolder();
  await (await startBroker({ dataDir })).stop();
  for (const [name, records] of Object.entries({ "hollow-0": "", "filled-0": "records" })) {
    mkdirSync(join(dataDir, name));
    writeFileSync(join(dataDir, name, "partition.metadata"), "");
    writeFileSync(join(dataDir, name, `${"0".repeat(20)}.log`), records);
  }
  await (await startBroker({ dataDir })).stop();
  expect(readdirSync(dataDir).filter((name) => name.includes("-0."))).toEqual([
    expect.stringMatching(/^filled.*-stray$/),
  ]);
});
