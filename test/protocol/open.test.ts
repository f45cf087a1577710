import { expect, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { openRecords } from "../../src/protocol/records/open.ts";

test.each([
  [2, [undefined]],
  [20, [undefined, "huge"]],
])("a batch of %i MiB is opened by the jobs %j", async (sizeMib, expected) => {
  const sizes: unknown[] = [];
  const jobs = { run: async (job, input, size) => (sizes.push(size), job.run(input)) };
  const batch = buildBatch([{ value: Buffer.alloc(sizeMib * MIB) }], { compression: "gzip" });
  expect((await openRecords(batch, jobs as never)).length).toBeGreaterThan(sizeMib * MIB);
  expect(sizes).toEqual(expected);
});
