// A lone broker whose `metadata` folder is put back from a backup, beside logs that have gone on.
import { expect, test } from "vitest";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { valuesIn } from "../cluster/requests.ts";
import { append, read } from "../support/records.ts";
import { damageFound } from "./workload/inspector.ts";
import { deleteTopic, initProducerId } from "./workload/requests.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
import { simulate } from "./world/world.ts";

const OLDER = expect.stringContaining("older copy");

function onSite(story: (site: Site, putBack: () => void) => Promise<void>) {
  return simulate(1, async (world) => {
    const site = new Site(world);
    await site.start();
    await site.catalog.create(site.client, "t", 1);
    const { drive } = site.machine;
    const backup = drive.files.clone().directory(`${DATA_DIR}/metadata`);
    await story(site, () => void drive.files.swap(`${DATA_DIR}/metadata`, backup));
  });
}

async function writeAsNewProducer({ client }: Site, value: string) {
  const { producerId } = await initProducerId(client);
  const batch = buildBatch([{ value: Buffer.from(value) }], { producerId, producerEpoch: 0, baseSequence: 0 });
  await append(client, "t", batch);
}

const write = ({ client }: Site, value: string) => append(client, "t", buildBatch([{ value: Buffer.from(value) }]));
const valuesOn = async ({ client }: Site) => valuesIn((await read(client, "t")).records!);

test.each(["stop", "kill"] as const)("batches of later leader epochs stay readable, after a %s", (how) =>
  onSite(async (site, putBack) => {
    for (const value of ["a", "b", "c"]) {
      await site.restart("stop");
      await write(site, value);
    }
    expect(site.logged("warn")).toEqual([]);
    await site.end(how);
    putBack();
    await site.start();
    await write(site, "d");
    expect(await valuesOn(site)).toEqual(["a", "b", "c", "d"]);
    await site.restart(how);
    expect(await valuesOn(site)).toEqual(["a", "b", "c", "d"]);
    expect([await damageFound(site), site.logged("error"), site.logged("warn")]).toEqual([[], [], [OLDER]]);
  }),
);

test("a new producer's batch is not taken for a repeat of one from after the backup", () =>
  onSite(async (site, putBack) => {
    await writeAsNewProducer(site, "a");
    await site.end("stop");
    putBack();
    await site.start();
    await writeAsNewProducer(site, "b");
    expect(await valuesOn(site)).toEqual(["a", "b"]);
    expect(site.logged("warn")).toEqual([OLDER]);
  }));

/** The bytes of each stray folder's first segment. */
function strayBytes({ machine }: Site) {
  const { files } = machine.drive;
  const paths = files.files(DATA_DIR).filter((path) => /-stray\/0+\.log$/.test(path));
  return paths.map((path) => Buffer.from(files.read(path)).toString("hex"));
}

test.each([
  ["has a folder", true],
  ["has no folder yet", false],
])("a topic from after the backup that %s keeps the records that only the journal had", (_, hasFolder) =>
  onSite(async (site, putBack) => {
    await site.catalog.create(site.client, "later", 1);
    const writeLater = (value: string) => append(site.client, "later", buildBatch([{ value: Buffer.from(value) }]));
    await writeLater("a");
    if (hasFolder) await site.restart("stop");
    await writeLater("b");
    const stored = Buffer.from((await read(site.client, "later")).records!).toString("hex");
    await site.end("power-cut");
    site.catalog.topics.delete("later");
    putBack();
    await site.start();
    await site.end("power-cut");
    expect(strayBytes(site)).toEqual([stored]);
    expect(site.logged("warn")).toContainEqual(expect.stringMatching(/journal has records .* kept in .*-stray/));
  }),
);

test("the journal's records of a deleted topic are not kept, and its note goes", () =>
  onSite(async (site) => {
    await write(site, "a");
    await deleteTopic(site.client, "t");
    site.catalog.topics.delete("t");
    await site.world.scheduler.sleep(1000);
    await site.restart("power-cut");
    await site.end("stop");
    expect(site.machine.drive.files.files(DATA_DIR).filter((path) => /stray|release/.test(path))).toEqual([]);
  }));

test("a topic from after the backup keeps its files, and one that was deleted is back empty", () =>
  onSite(async (site, putBack) => {
    await write(site, "a");
    const later = await site.catalog.create(site.client, "later", 1);
    const [batch] = await site.append(later.partitions);
    await deleteTopic(site.client, "t");
    await site.end("stop");
    site.catalog.topics.delete("later");
    putBack();
    await site.start();
    expect(await valuesOn(site)).toEqual([]);
    const { files } = site.machine.drive;
    const kept = files.files(DATA_DIR).filter((path) => /later-0\..*-stray\/0+\.log$/.test(path));
    expect(kept.map((path) => files.read(path).length)).toEqual([batch!.bytes.length]);
  }));
