import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { commandsFor } from "../client/commands/tailrace.ts";
import { temporaryFolder } from "../support/folder.ts";
import { read } from "../support/records.ts";
import { embedded } from "../transport/rig.ts";
import { setQuotas } from "./rig.ts";

test("a throttled produce ends in order when it is interrupted after reading a file on standard input", async () => {
  const { broker, client } = await embedded();
  await setQuotas(client, { user: null }, { producer_byte_rate: 1 });
  const path = join(temporaryFolder(), "lines");
  writeFileSync(path, `${"x".repeat(1000)}\n`.repeat(700));
  const input = openSync(path, "r");
  const argv = commandsFor(broker).argv("produce t --timeout 3s");
  const child = spawn(process.execPath, argv, { stdio: [input, "ignore", "pipe"] });
  closeSync(input);
  const ended = Promise.all([text(child.stderr!), once(child, "close")]);
  await expect.poll(async () => (await read(client, "t")).highWatermark, { timeout: 20_000 }).toBeGreaterThan(0);
  child.kill("SIGINT");
  const [stderr] = await ended;
  expect(stderr).toMatch(/records were written/);
  expect(stderr).not.toMatch(/Unhandled|^ +at /m);
});
