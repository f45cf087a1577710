// A real data directory with a known partition, for the `log` commands.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startBroker } from "../../src/index.ts";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { batchesIn } from "../../src/protocol/records/read.ts";
import { createTopic } from "../simulation/workload/requests.ts";
import { REPO_ROOT, run } from "./child.ts";
import { append } from "./records.ts";
import { WireClient } from "./wire-client.ts";

export const CLI = join(REPO_ROOT, "dist/cli.cjs");

export const tailraceLog = (...args: string[]) => run(process.execPath, [CLI, "log", ...args], { allowFailure: true });

/** Ten batches of two records in `t-0`, in each codec in turn. A record's value is `v` and its offset. */
export async function storeLog(dataDir: string): Promise<string> {
  const broker = await startBroker({ dataDir });
  const client = await WireClient.connect(broker.bootstrap);
  await createTopic(client, "t", 1, { "index.interval.bytes": 100 });
  for (let index = 0; index < 10; index++) {
    const records = [0, 1].map((i) => ({ value: `v${2 * index + i}`, timestampMs: Date.now() + index }));
    await append(client, "t", buildBatch(records, { compression: COMPRESSIONS[index % COMPRESSIONS.length] }));
  }
  await broker.stop();
  return join(dataDir, "t-0", "00000000000000000000.log");
}

/** Flips a bit of the nth batch, and returns that batch's position and its bytes as they are now. */
export function flipInBatch(segment: string, nth: number, at: number) {
  const file = readFileSync(segment);
  const bytes = [...batchesIn(file)][nth]!;
  bytes[at]! ^= 0x10;
  writeFileSync(segment, file);
  return { position: bytes.byteOffset - file.byteOffset, bytes: Buffer.from(bytes) };
}
