// The parts of the console that need no browser.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bytesOf, hexDump, readableText } from "../../console/lib/bytes.ts";
import { dateTime, duration, ranges, spelled } from "../../console/lib/format.ts";
import { isJsonDocument, layOut } from "../../console/lib/json.ts";
import { commandLine, quoted } from "../../console/lib/shell.ts";
import { growthPerSecond } from "../../console/pages/groups/trend.ts";
import { extended, NO_HISTORY } from "../../console/pages/overview/history.ts";
import { run } from "../support/child.ts";

const laidOut = (text: string) =>
  layOut(text)
    .map((token) => token.text)
    .join("");

describe("JSON", () => {
  it("is laid out as JSON.stringify does it", () => {
    const same = (value: unknown) => laidOut(JSON.stringify(value)) === JSON.stringify(value, null, 2);
    fc.assert(fc.property(fc.jsonValue({ stringUnit: "binary", maxDepth: 5 }), same), { seed: 1 });
  });

  it("keeps every digit, escape and key, in its order", () => {
    expect(laidOut('{"b":9007199254740993,"1":1.10e+400, "b" : "\\u0041\\"}"}')).toBe(
      '{\n  "b": 9007199254740993,\n  "1": 1.10e+400,\n  "b": "\\u0041\\"}"\n}',
    );
  });

  it("grows in step with its depth", () => {
    expect(laidOut("[".repeat(10_000) + "]".repeat(10_000)).length).toBeLessThan(20_000 * 70);
  });

  it("is told from what only looks like it", () => {
    expect([" [1]", "{}", "{a:1}", "[1", "12"].map(isJsonDocument)).toEqual([true, true, false, false, false]);
  });
});

describe("commands", () => {
  it("come through a shell word for word", async () => {
    const words = ["", "a b", "it's", "$HOME", "`id`", "*", "~", "[::1]:9092", "a\nb", "\\", "é", "#"];
    const { stdout } = await run("sh", ["-c", `printf '%s\\0' ${words.map(quoted).join(" ")}`]);
    expect(stdout.split("\0").slice(0, -1)).toEqual(words);
  });

  it("name a broker only if they must, and keep a name from being a flag", () => {
    expect(commandLine("127.0.0.1:9092", "produce", "a")).toBe("npx tailrace produce a");
    expect(commandLine("[::1]:1", "produce", "-b")).toBe("npx tailrace produce -b '[::1]:1' -- -b");
  });
});

it("shows control characters as binary", () => {
  expect(readableText({ text: "a\tb\r\n" })).toBe("a\tb\r\n");
  expect(readableText({ text: "\0\0\0A" })).toBeUndefined();
  expect(hexDump(bytesOf({ base64: "/0EA" }))).toMatch(/^0000 {2}ff 41 00 +·A·$/);
});

it("writes figures", () => {
  expect([0, 0.123, 999, 1500, 90_000, 604_800_000].map(duration)).toEqual([
    "0 ms",
    "0.12 ms",
    "999 ms",
    "1.5 s",
    "1.5 min",
    "7 d",
  ]);
  expect(ranges([10, 2, 0, 1, 7])).toBe("0–2, 7, 10");
  expect([-1, 9e15].map(dateTime)).toEqual(["-1", "9000000000000000"]);
});

it("tells a trend in lag from the saw teeth of commits", () => {
  const growth = (...lags: number[]) => growthPerSecond(lags.map((lag, at) => ({ timeMs: 2000 * at, lag })));
  expect(growth(0, 100)).toBeUndefined();
  expect(growth(0, 100, 200, 300)).toBeCloseTo(50);
  expect(growth(300, 200, 100, 0)).toBeCloseTo(-50);
  expect(growth(7, 7, 7, 7)).toBe(0);
  expect(growth(0, 40, 80, 0, 40, 80, 0, 40, 80)).toBe(0);
});

it("spells out a name that could pass for another", () => {
  expect(["billing", "größe", "billing ", "a  b", "bill\u200bing", "a\u00a0b", "a\nb", ""].map(spelled)).toEqual([
    "billing",
    "größe",
    '"billing "',
    '"a \\u{20}b"',
    '"bill\\u{200b}ing"',
    '"a\\u{a0}b"',
    '"a\\nb"',
    '""',
  ]);
});

it("mends a chart's dip once the broker that was slow has answered", () => {
  const reply = (missing: string | null, ...samples: number[][]) => ({
    missing,
    samples: samples.map(([timeMs, logBytes]) => ({ timeMs, logBytes })),
  });
  const dipped = extended(extended(NO_HISTORY, reply(null, [1000, 9]), 9000), reply("Slow.", [2000, 6]), 9000);
  expect(dipped).toMatchObject({ wholeUntilMs: 1000, points: [{ logBytes: 9 }, { logBytes: 6 }] });
  const mended = extended(dipped, reply(null, [2000, 9], [3000, 9]), 9000);
  expect([mended.wholeUntilMs, mended.points.map((it) => it.logBytes)]).toEqual([3000, [9, 9, 9]]);
});
