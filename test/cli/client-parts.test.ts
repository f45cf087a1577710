import fc from "fast-check";
import { expect, it } from "vitest";
import { bytesPerSecond, durationMs, timestampMs } from "../../src/cli/client/arguments.ts";
import { Histogram } from "../../src/cli/client/histogram.ts";
import { LineSplitter } from "../../src/cli/client/lines.ts";
import { Printer } from "../../src/cli/printer.ts";
import { payloadOf, printable } from "../../src/cli/text.ts";

function split(chunks: Uint8Array[], delimiter?: string) {
  const lines: string[] = [];
  const splitter = new LineSplitter(delimiter === undefined ? undefined : Buffer.from(delimiter), (bytes, start, end) =>
    lines.push(bytes.toString("utf8", start, end)),
  );
  for (const chunk of chunks) splitter.push(Buffer.from(chunk));
  splitter.end();
  return lines;
}

it("cuts the same lines wherever the chunks end", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "b", "é", "\n", "\r"), maxLength: 30, size: "max" });
  const delimiters = fc.constantFrom(undefined, "\n", "\r\n", "aab", "aa");
  fc.assert(
    fc.property(texts, delimiters, fc.integer({ min: 1, max: 8 }), (body, delimiter, chunkBytes) => {
      const text = `x\n${body}`;
      const bytes = Buffer.from(delimiter === undefined ? `\uFEFF${text}` : text);
      const chunks = [];
      for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes));
      const expected = text.split(delimiter ?? /\r?\n/);
      expect(split(chunks, delimiter)).toEqual(expected.at(-1) === "" ? expected.slice(0, -1) : expected);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

it("refuses text that it would cut wrongly, and a line without end", () => {
  expect(() => split([Buffer.from("\uFEFFa\r\nb\r\n", "utf16le")])).toThrow("UTF-16");
  expect(() => split([Buffer.from("a\rb\r")])).toThrow("--delimiter");
  const [splitter, chunk] = [new LineSplitter(undefined, () => {}), Buffer.alloc(2 ** 20)];
  expect(() => Array.from({ length: 129 }, () => splitter.push(chunk))).toThrow("Line 1 is longer than 128 MiB");
});

it("gives percentiles at most 1% too high", () => {
  const histogram = new Histogram();
  for (let latencyMs = 1; latencyMs <= 1000; latencyMs++) histogram.add(latencyMs);
  const found = histogram.percentiles()!;
  for (const [name, exact] of Object.entries({ mean: 500.5, p50: 500, p95: 950, p99: 990, p999: 999, max: 1000 })) {
    expect(found[name]).toBeGreaterThanOrEqual(exact);
    expect(found[name]).toBeLessThanOrEqual(exact * 1.01);
  }
});

it("reads rates and times, and refuses those that are ambiguous", () => {
  expect(["50MB/s", "1.5KiB", "9"].map(bytesPerSecond)).toEqual([50e6, 1536, 9]);
  expect(timestampMs("2027-01-31 10:00+01:00")).toBe(Date.UTC(2027, 0, 31, 9));
  expect(() => timestampMs("2027-01-31T09:00")).toThrow("zone");
  expect(() => durationMs("30")).toThrow("unit");
});

it("prints any payloads as their printable JSON, however the output grows", () => {
  const ascii = fc.string({ unit: "binary-ascii", maxLength: 6 });
  const texts = fc.oneof(ascii, fc.string({ unit: "binary" }), fc.constant('"\n'.repeat(40_000)));
  const payloads = fc.oneof(
    texts.map((it) => Buffer.from(it)),
    fc.uint8Array().map((it) => Buffer.from(it)),
  );
  fc.assert(
    fc.property(fc.array(fc.option(payloads)), (all) => {
      const printer = new Printer();
      for (const payload of all) printer.payload(payload).ascii(",");
      const expected = all.map((payload) => `${printable(JSON.stringify(payloadOf(payload)))},`);
      expect(String(printer.take())).toBe(expected.join(""));
    }),
    { seed: 1, numRuns: 200 },
  );
});
