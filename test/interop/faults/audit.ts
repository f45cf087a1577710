// Ends the traffic, and completes the history with what the cluster holds.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect } from "vitest";
import { READ_COMMITTED } from "../../../src/protocol/messages/fetch.ts";
import { readBatches } from "../../../src/protocol/records/read.ts";
import type { Copy, History } from "../../simulation/cluster/checker/history.ts";
import { LATEST, listOffset } from "../../simulation/workload/requests.ts";
import { CLIENTS_PLACE, runAt } from "./network.ts";
import type { Partition } from "./observer.ts";
import type { Scene } from "./scene.ts";
import type { Broker } from "./site.ts";

/** It leaves the brokers stopped. */
export async function audit(scene: Scene): Promise<void> {
  const { history, observer, site, traffic } = scene;
  traffic.endWrites();
  await observer.stop();
  await scene.until("the producers have ended", () => expect(traffic.haveWritesEnded).toBe(true));
  await scene.until("the groups have read all", () => expect(unreadByGroups(history)).toEqual([]));
  await traffic.close();

  const { partitions } = await scene.untilWhole();
  await scene.until("the ledger is read", async () => {
    expect(await Promise.all(site.brokers.map((broker) => observer.readLedger(broker, true)))).toContain(true);
  });
  const ends = new Map<string, number>();
  for (const partition of partitions) {
    const endOffset = await settledEnd(scene, partition);
    ends.set(partition.name, endOffset);
    if (partition.isInternal) history.allowances[partition.name] = { isCompacted: true };
    else await Promise.all([true, false].map((committed) => readToEnd(scene, partition, endOffset, committed)));
  }

  await Promise.all(site.brokers.map((broker) => broker.end("stop")));
  for (const [name, endOffset] of ends) history.copies.push(...site.brokers.map((it) => copyOn(it, name, endOffset)));
}

/** The id of the record in `input` from which one in `output` was made. */
export const originalOf = (id: string) => id.split(":")[1]!;

function unreadByGroups({ sends, reads }: History): string[] {
  const idsReadBy = (name: string) =>
    reads.filter(({ reader }) => reader === name).flatMap(({ records }) => records.map(({ id }) => id));
  const seen = new Set([...idsReadBy("java-reader").map(originalOf), ...idsReadBy("go-reader")]);
  return sends.filter(({ id, producer }) => producer?.endsWith("-producer") && !seen.has(id)).map(({ id }) => id);
}

function settledEnd(scene: Scene, partition: Partition): Promise<number> {
  const client = scene.leaderOf(partition).client();
  return scene.until(`no transaction is open in ${partition.name}`, async () => {
    const { offset } = await listOffset(client, partition, LATEST);
    expect(await listOffset(client, partition, LATEST, { isolationLevel: READ_COMMITTED })).toMatchObject({
      error: 0,
      offset,
    });
    return offset;
  });
}

/** With librdkafka, which has had no part in the traffic. */
async function readToEnd(
  { site, history }: Scene,
  partition: Partition,
  untilOffset: number,
  isCommittedOnly: boolean,
) {
  const reader = `kcat (${isCommittedOnly ? "read_committed" : "read_uncommitted"})`;
  const { stdout } = await runAt(site.network.launcherOf(CLIENTS_PLACE), [
    ...`kcat -C -e -q -o beginning -b ${site.bootstrap} -t ${partition.topic.name} -p ${partition.index}`.split(" "),
    `-Xisolation.level=${isCommittedOnly ? "read_committed" : "read_uncommitted"}`,
    "-Xfetch.wait.max.ms=10",
    "-f%o %s\\n",
  ]);
  const records = Array.from(stdout.matchAll(/^(\d+) (.*)$/gm), ([, offset, id]) => ({
    offset: Number(offset),
    id: id!,
  }));
  const extent = { fromOffset: 0, untilOffset, isFinal: true };
  history.reads.push({
    partition: partition.name,
    reader,
    isCommittedOnly,
    records,
    answeredAtMs: Date.now(),
    ...extent,
  });
}

function copyOn({ nodeId, dataDir }: Broker, partition: string, endOffset: number): Copy {
  const folder = join(dataDir, partition);
  // A log gets its folder with its first record.
  const segments = (endOffset > 0 ? readdirSync(folder) : []).filter((name) => name.endsWith(".log"));
  const digests = segments
    .sort()
    .flatMap((name) => readBatches(readFileSync(join(folder, name))))
    .flatMap(({ records, leaderEpoch, producerId }) =>
      records.map(
        (it) => [it.offset, `${crc32(JSON.stringify(it))} of ${producerId} in epoch ${leaderEpoch}`] as const,
      ),
    );
  return { partition, nodeId, startOffset: 0, digests: digests.filter(([offset]) => offset < endOffset) };
}
