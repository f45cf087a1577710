// Each page, as a user drives it. The tests share one cluster, which is empty for the first.
import { readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { string } from "../../../src/client.ts";
import { REPO_ROOT, run } from "../../support/child.ts";
import { field, follow, HURRIED, press, rowsOf, soon, textOf, useBrowser } from "./browser.ts";
import { inspect } from "./inspect.ts";
import { useSite } from "./site.ts";

const site = useSite();
const open = useBrowser();

async function fill(topic: string, count: number, partitions = 1) {
  await site.client.admin.createTopics([{ name: topic, partitions }]);
  const producer = site.client.producer();
  const records = Array.from({ length: count }, (_, n) => ({
    topic,
    partition: n % partitions,
    key: `k${n}`,
    value: `value ${n}`,
    timestampMs: START_MS + 1000 * n,
  }));
  await producer.send(records);
  return producer;
}

const START_MS = Math.floor(Date.now() / 1000) * 1000 - 3_600_000;

it("serves the page's own files, and nothing beside them", async () => {
  const get = (path: string, headers = {}) => fetch(new URL(path, site.url()), { headers });
  const script = await get("/assets/main.js");
  expect(script.headers.get("content-type")).toContain("javascript");
  expect((await get("/assets/main.js", { "if-none-match": script.headers.get("etag") })).status).toBe(304);
  expect(await (await get("/assets/licences.txt")).text()).toContain("SIL Open Font License");
  for (const path of ["/assets/none.js", "/assets/..%2Findex.html", "/cli.cjs"])
    expect((await get(path)).status, path).toBe(404);
});

describe("the overview", () => {
  it("shows a first command that works, and then the traffic", async () => {
    const page = await open(site.url(), HURRIED);
    const command = await page.locator(".command code").innerText();
    await soon(async () => (await rowsOf(page, "Brokers")).map((row) => row[1])).toEqual(["Up", "Up", "Up"]);
    await textOf(page.getByRole("table", { name: "Brokers" })).toMatch(/Broker \d\sController/);
    await inspect(page, "first-start");
    await run("sh", ["-c", command.replace("npx tailrace", `"${process.execPath}" dist/cli.cjs`)], { cwd: REPO_ROOT });
    await page.locator(".command").waitFor({ state: "detached" });

    const producer = site.client.producer();
    await soon(async () => {
      await producer.send({ topic: "greetings", value: "x".repeat(2000) });
      return page.locator(".charts").innerText();
    }).toMatch(/In\s+[\d.]+ kB\/s.*Median\s+[\d.]+ m?s.*Logs\s+[\d.]+ [kM]B/s);
  });

  it("keeps the theme that was chosen", async () => {
    const page = await open(site.url(), { colorScheme: "light" });
    await press(page, "Dark theme");
    await page.reload();
    await soon(() => page.locator("html").getAttribute("data-theme")).toBe("dark");
  });

  it("asks for nothing while its tab is hidden", async () => {
    const page = await open(site.url());
    await page.clock.install();
    await page.reload();
    await page.getByRole("figure", { name: "Throughput" }).waitFor();
    const setHidden = (value: boolean) =>
      page.evaluate((hidden) => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    // The page's own count, since the browser reports a request some time after it is made.
    await page.evaluate("{ const real = fetch; window.asked = 0; fetch = (...all) => (asked++, real(...all)); }");
    await setHidden(true);
    const before = await page.evaluate<number>("asked");
    await page.clock.runFor(15_000);
    expect(await page.evaluate("asked")).toBe(before);
    await setHidden(false);
    await soon(() => page.evaluate("asked")).toBeGreaterThan(before);
  });
});

describe("topics", () => {
  it("are created, configured, grown and deleted", async () => {
    const { admin } = site.client;
    const page = await open(site.url("topics"));
    const dialog = page.getByRole("dialog");
    await press(page, "Create topic");
    await field(dialog, "Name").fill("no spaces");
    await field(dialog, "Partitions").fill("2");
    await press(dialog, "Add a setting");
    await field(dialog, "Name of setting 1").fill("retention.ms");
    await field(dialog, "Value of setting 1").fill("7200000");
    await press(dialog, "Create");
    await textOf(dialog.getByRole("alert")).toContain("no spaces");
    await field(dialog, "Name").fill("made");
    await press(dialog, "Create");
    await textOf(page.getByRole("article", { name: "Partition 1" })).toContain("3 of 3 in sync");

    const retention = async () =>
      (await admin.describeConfigs([{ type: "topic", name: "made" }], { names: ["retention.ms"] }))[0]![0];
    await follow(page, "Settings");
    await soon(async () => (await rowsOf(page, "Settings"))[0]?.slice(1, 3)).toEqual(["72000002 h", "This topic"]);
    await press(page, "Edit retention.ms");
    await field(dialog, "Value").fill("60000");
    await press(dialog, "Save");
    await soon(retention).toMatchObject({ value: "60000", source: "topic" });
    await press(page, "Edit retention.ms");
    await field(dialog, "Go back to the default").check();
    await press(dialog, "Save");
    await soon(retention).toMatchObject({ source: "default" });

    await press(page, "Add partitions");
    await press(dialog, "Add");
    await soon(async () => (await admin.describeTopics(["made"]))[0]!.partitions.length).toBe(3);

    await press(page, "Delete");
    expect(await dialog.getByRole("button", { name: "Delete topic" }).isDisabled()).toBe(true);
    await field(dialog, "Type made to confirm").fill("made");
    await press(dialog, "Delete topic");
    await page.waitForURL(site.url("topics"));
    await soon(() => admin.listTopics()).not.toContain("made");
    await page.goto(site.url("topics/made"));
    await page.getByText("Not found").waitFor();
  });

  it("are worked by the keyboard alone", async () => {
    await fill("typed", 1);
    const page = await open(site.url("topics"));
    const focused = () => page.locator(":focus").innerText();
    await page.getByRole("table").waitFor();
    for (const key of ["Tab", "Enter", "Tab", "Enter"]) await page.keyboard.press(key);
    await page.getByRole("dialog").waitFor();
    await page.keyboard.type("a/b");
    expect(await field(page.getByRole("dialog"), "Name").inputValue()).toBe("a/b");
    await page.keyboard.press("Escape");
    await soon(focused).toBe("Create topic");
    await page.keyboard.type("/TYPE");
    await soon(async () => (await rowsOf(page, "Topics")).map((row) => row[0])).toEqual(["typed"]);
    expect(page.url()).toBe(site.url("topics?search=TYPE"));
    while ((await focused()) !== "typed") await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await textOf(page.locator("main:focus h1")).toBe("typed");
  });

  it("picture each log to scale", async () => {
    await fill("pictured", 100);
    await site.client.admin.setGroupOffsets("quarter", [{ topic: "pictured", partition: 0, offset: 25 }]);
    const page = await open(site.url("topics/pictured"));
    const picture = page.getByRole("article", { name: "Partition 0" });
    await textOf(picture).toMatch(
      /1 segment.*(Broker \d (leader|in sync)\s+100\s+){3}quarter\s+75 behind.*high watermark 100/s,
    );
    const [track, place] = await Promise.all(
      [".group .track", ".place"].map((it) => picture.locator(it).boundingBox()),
    );
    expect((place!.x + place!.width / 2 - track!.x) / track!.width).toBeCloseTo(0.25);
  });
});

describe("records", () => {
  it("are browsed from an offset or a time, and filtered, in links that can be shared", async () => {
    await fill("browsed", 240, 2);
    const page = await open(site.url("topics/browsed/records"));
    const values = async () => (await rowsOf(page, "Records")).map((row) => row[4]);
    await soon(async () => (await values()).slice(0, 2)).toEqual(["value 239", "value 238"]);
    await press(page, "Older");
    await soon(async () => (await values())[0]).toBe("value 189");
    await page.reload();
    await soon(values).toEqual(Array.from({ length: 50 }, (_, n) => `value ${189 - n}`));
    await press(page, "Newer");
    await soon(async () => (await values())[0]).toBe("value 239");

    await field(page, "Partition").fill("1");
    await field(page, "From").selectOption("offset");
    await field(page, "Offset").fill("10");
    await page.keyboard.press("Enter");
    await soon(async () => (await values())[0]).toBe("value 21");
    await press(page, "Later");
    await soon(async () => (await values())[0]).toBe("value 121");
    await page.reload();
    await soon(async () => (await values())[0]).toBe("value 121");
    await press(page, "Earlier");
    await soon(async () => (await values())[0]).toBe("value 21");

    await page.getByRole("searchbox").fill("VALUE 23");
    const matches = [23, 231, 233, 235, 237, 239].map((n) => `value ${n}`);
    await soon(values).toEqual(matches);
    await page.reload();
    await soon(values).toEqual(matches);

    const time = new Date(START_MS + 238_000).toISOString();
    await page.goto(site.url(`topics/browsed/records?from=time&time=${time}`));
    await soon(values).toEqual(["value 238", "value 239"]);
  });

  it("are followed, and produced", async () => {
    const producer = await fill("followed", 1);
    const page = await open(site.url("topics/followed/records"));
    const dialog = page.getByRole("dialog");
    const values = async () => (await rowsOf(page, "Records")).map((row) => row[4]);
    await press(page, "Follow");
    await soon(values).toEqual(["value 0"]);
    await producer.send({ topic: "followed", value: "live" });
    await soon(values).toEqual(["live", "value 0"]);

    await press(page, "Produce");
    await field(dialog, "Key").fill("AP8=");
    await field(dialog, "Key as").selectOption("base64");
    await field(dialog, "Value").fill(" grüße\n");
    await press(dialog, "Add a header");
    await field(dialog, "Name of header 1").fill("by");
    await field(dialog, "Value of header 1").fill("hand");
    await press(dialog, "Produce");
    await press(dialog, "Show it");
    await textOf(dialog).toMatch(/Offset 2 of partition 0.*00 ff.*grüße.*by\s+hand/s);
    const stored = [];
    for await (const it of site.client.consumer({
      topics: ["followed"],
      from: { offset: 2 },
      stopAtEnd: true,
      value: string,
    }))
      stored.push(it);
    expect(stored).toMatchObject([{ key: Buffer.from([0, 255]), value: " grüße\n" }]);
  });

  it("are followed by skipping ahead when they come too fast", async () => {
    const producer = await fill("flooded", 1);
    const page = await open(site.url("topics/flooded/records?follow=true"));
    await page.getByText("value 0").waitFor();
    await producer.send(Array.from({ length: 20_000 }, (_, n) => ({ topic: "flooded", value: `flood ${n}` })));
    await soon(async () => (await rowsOf(page, "Records"))[0]![4]).toBe("flood 19999");
    expect((await rowsOf(page, "Records")).length).toBeLessThanOrEqual(200);
  });

  it("show markup as text, numbers exactly, and bytes as they are", async () => {
    const producer = await fill("odd", 1);
    const markup = '<img src="x"><b>bold</b>';
    const bytes = Buffer.from(Array.from({ length: 40_000 }, (_, n) => n % 256));
    await producer.send([
      {
        topic: "odd",
        key: markup,
        value: `{"id":9007199254740993,"note":${JSON.stringify(markup)}}`,
        headers: { [markup]: markup },
      },
      { topic: "odd", value: bytes },
      { topic: "odd", key: "", value: null, headers: Array.from({ length: 1001 }, () => ({ key: "h", value: null })) },
    ]);
    const page = await open(site.url("topics/odd/records"));
    const dialog = page.getByRole("dialog");
    await soon(async () => (await rowsOf(page, "Records")).map((row) => row[3])).toEqual([
      "empty",
      "null",
      markup,
      "k0",
    ]);
    await follow(page, "Offset 1 of partition 0");
    await textOf(dialog.getByRole("region", { name: "Value" })).toContain('{\n  "id": 9007199254740993,\n');
    await textOf(dialog.getByRole("region", { name: "Headers" })).toContain(`${markup}\n${markup}`);
    expect(await page.locator("main img, main b").count()).toBe(0);

    await page.goto(site.url("topics/odd/records?record=0-3"));
    await textOf(dialog).toContain("1,001 headers");
    await page.goto(site.url("topics/odd/records?record=0-2"));
    await textOf(dialog).toContain("0040  40 41 42 43 44 45 46 47 48 49 4a 4b 4c 4d 4e 4f  @ABCDEFGHIJKLMNO");
    const [download] = await Promise.all([page.waitForEvent("download"), press(dialog, "Download the value")]);
    expect(readFileSync(await download.path()).equals(bytes)).toBe(true);
  });
});

describe("groups", () => {
  it("show members, lag, its trend and the last rebalance", async () => {
    const producer = await fill("lagging", 10, 2);
    await site.client.admin.setGroupOffsets(
      "slow",
      [0, 1].map((partition) => ({ topic: "lagging", partition, offset: 1 })),
    );
    const consumer = site.client.consumer({ group: "slow", topics: ["lagging"], autoCommit: false });
    onTestFinished(() => consumer.close());
    await consumer.records()[Symbol.asyncIterator]().next();

    const page = await open(site.url("groups/slow"), HURRIED);
    await soon(async () => (await rowsOf(page, "Members")).map((row) => row.slice(0, 2))).toEqual([
      ["tailrace", "lagging 0–1"],
    ]);
    await textOf(page.locator(".figures")).toMatch(/Lag\s+8\s.*Behind by\s+(1 h|60 min)/s);
    await textOf(page.getByRole("region", { name: "Rebalances" })).toMatch(/ago.*join/s);
    await soon(async () => {
      await producer.send({ topic: "lagging", value: "more" });
      return page.locator(".figures").innerText();
    }).toContain("Rising");

    await press(page, "Reset offsets");
    await press(page, "Preview");
    expect(await page.getByRole("button", { name: "Reset 2 offsets" }).isDisabled()).toBe(true);
  });

  it.each(["..", "<b>a/b?c=d#e %zz & ü</b>"])("are reset after a preview, and deleted: %s", async (name) => {
    const { admin } = site.client;
    const topic = `reset-${name.length}`;
    await fill(topic, 20);
    await admin.setGroupOffsets(name, [{ topic, partition: 0, offset: 15 }]);
    const offset = async () => (await admin.groupOffsets(name))[0]?.offset;
    const page = await open(site.url(`topics/${topic}/groups`));
    const dialog = page.getByRole("dialog");
    await follow(page, name);
    await page.reload();
    await textOf(page.locator("h1")).toBe(name);

    await press(page, "Reset offsets");
    await press(dialog, "Preview");
    await soon(() => rowsOf(page, "Preview")).toEqual([[`${topic} 0`, "15", "0", "20"]]);
    await field(dialog, "Move").selectOption("shift");
    await soon(() => rowsOf(page, "Preview")).toEqual([]);
    await field(dialog, "Records").fill("-4");
    await press(dialog, "Preview");
    await textOf(dialog).toContain("would read 4 records again");
    expect(await offset()).toBe(15);
    await press(dialog, "Reset 1 offset");
    await soon(offset).toBe(11);

    await press(page, "Delete");
    await dialog.getByRole("textbox").fill(name === ".." ? name : "delete");
    await press(dialog, "Delete group");
    await soon(offset).toBeUndefined();
  });
});

it("does not count what retention took among the records that a reset skips", async () => {
  const { admin } = site.client;
  await fill("trimmed", 20);
  await admin.setGroupOffsets("stale", [{ topic: "trimmed", partition: 0, offset: 2 }]);
  await admin.deleteRecords([{ topic: "trimmed", partition: 0, offset: 15 }]);
  const page = await open(site.url("groups/stale"));
  await press(page, "Reset offsets");
  await field(page, "Move").selectOption("latest");
  await press(page, "Preview");
  await textOf(page.getByRole("dialog", { name: "Reset offsets of stale" })).toContain("would skip 5 records");
});

it("lists a transaction for as long as it is open", async () => {
  await fill("ledger", 1);
  const page = await open(site.url("transactions"), HURRIED);
  await site.client.producer({ transactionalId: "books" }).transaction(async (tx) => {
    await tx.send({ topic: "ledger", value: "debit" });
    await soon(async () => (await rowsOf(page, "Open transactions"))[0]?.slice(0, 3)).toEqual([
      "books",
      "Ongoing",
      "ledger 0",
    ]);
  });
  await page.getByText("No transaction is open").waitFor();
});

it("goes on through the death of a broker, and of its own", async () => {
  const producer = await fill("lasting", 3, 3);
  const [overview, pictures, records, orphan] = await Promise.all([
    open(site.url(), HURRIED),
    open(site.url("topics/lasting"), HURRIED),
    open(site.url("topics/lasting/records?follow=true")),
    open(site.url("topics?search=lasting", 3), HURRIED),
  ]);
  const values = async () => (await rowsOf(records, "Records")).map((row) => row[4]).sort();
  await soon(values).toHaveLength(3);
  await soon(() => rowsOf(orphan, "Topics")).toHaveLength(1);

  await site.kill(3);
  await orphan.getByText("This broker has not answered since").waitFor();
  await inspect(orphan, "away");
  expect(await rowsOf(orphan, "Topics")).toHaveLength(1);
  await soon(async () => (await rowsOf(overview, "Brokers")).map((row) => row[1])).toEqual(["Up", "Up", "Down"]);
  await textOf(overview.getByRole("region", { name: "Needs attention" })).toMatch(/Broker 3/);
  await textOf(pictures.getByRole("article", { name: "Partition 0" })).toMatch(/2 of 3 in sync.*Broker 3 offline/s);
  await producer.send([0, 1, 2].map((partition) => ({ topic: "lasting", partition, value: `after ${partition}` })));
  await soon(values).toEqual(["after 0", "after 1", "after 2", "value 0", "value 1", "value 2"]);

  await site.start(3);
  await soon(async () => (await rowsOf(orphan, "Topics"))[0]?.slice(0, 5)).toEqual([
    "lasting",
    "In sync",
    "3",
    "3",
    "6",
  ]);
  await soon(() => orphan.getByRole("status").count()).toBe(0);
  await soon(async () => (await rowsOf(overview, "Brokers")).map((row) => row[1])).toEqual(["Up", "Up", "Up"]);
});

it("draws one page of a topic with 10,000 partitions", async () => {
  await site.client.admin.createTopics([{ name: "wide", partitions: 10_000, replicationFactor: 1 }]);
  await site.client.producer().send({ topic: "wide", partition: 9876, value: "needle" });
  const page = await open(site.url("topics/wide"));
  await textOf(page.getByRole("navigation", { name: "Pages" })).toBe("1–12 of 10,000");
  await field(page, "Go to partition").fill("9876");
  await page.keyboard.press("Enter");
  await textOf(page.getByRole("article").first()).toMatch(/Partition 9876.*high watermark 1/s);
  expect(await page.getByRole("article").count()).toBe(12);
  await follow(page, "Records");
  await soon(async () => (await rowsOf(page, "Records")).map((row) => row[4])).toEqual(["needle"]);
});
