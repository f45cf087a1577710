import { expect, test } from "vitest";
import { temporaryFolder } from "../support/folder.ts";
import { eventually, loneSite, valuesOf } from "./site.ts";

test("records that are only in the object store are counted, drawn, read and lagged behind", async () => {
  const { get, read, scrape, admin, client } = await loneSite({
    "remote.log.storage.url": `file://${temporaryFolder()}`,
    "remote.log.manager.task.interval.ms": 50,
    "log.retention.check.interval.ms": 50,
  });
  const configs = { "remote.storage.enable": true, "segment.ms": 1, "local.retention.bytes": 1 };
  await admin.createTopics([{ name: "t", configs }]);
  const producer = client.producer();
  for (const minutes of [4, 3, 2, 1]) {
    await producer.send({ topic: "t", value: String(minutes), timestampMs: Date.now() - minutes * 60_000 });
  }
  await admin.setGroupOffsets("g", [{ topic: "t", partition: 0, offset: 1 }]);
  const log = await eventually(async () => {
    const [{ log }] = (await get("/topics/t/partitions")).items;
    expect(log.local).toMatchObject([{ baseOffset: 3 }]);
    return log;
  });
  expect(log).toMatchObject({ startOffset: 0, remote: [{ endOffset: 1 }, { endOffset: 2 }, { endOffset: 3 }] });
  const [localBytes, remoteBytes] = [log.local[0].sizeBytes, 3 * log.local[0].sizeBytes];
  expect(await get("/topics/t")).toMatchObject({ records: 4, localBytes, remoteBytes });
  for (const from of ["oldest", "newest", { timeMs: 0 }]) {
    expect((await read("t", { from })).records.map(({ value }) => value.text)).toEqual(["4", "3", "2", "1"]);
  }
  const values = valuesOf(await scrape());
  expect(values).toMatchObject({
    'tailrace_log_size_bytes{topic="t",partition="0"}': localBytes,
    'tailrace_remote_log_size_bytes{topic="t",partition="0"}': remoteBytes,
    'tailrace_remote_errors_total{operation="upload"}': 0,
    'tailrace_group_lag_records{group="g",topic="t"}': 3,
    tailrace_remote_upload_backlog_bytes: 0,
  });
  expect(Math.floor(values['tailrace_group_lag_seconds{group="g",topic="t"}'] / 60)).toBe(3);
  expect(values.tailrace_remote_downloaded_bytes_total).toBeGreaterThan(0);
});
