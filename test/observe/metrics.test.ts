import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Durations, quantileMs } from "../../src/base/durations.ts";
import { METRICS } from "../../src/http/metrics/metrics.ts";
import { REPO_ROOT } from "../support/child.ts";
import { expectPageToHold, table } from "../support/generated-page.ts";
import { clusterSite, eventually, loneSite, valuesOf } from "./site.ts";

const sumOf = (scrapes: Record<string, number>[], name: string) =>
  scrapes.flatMap(Object.entries).reduce((sum, [key, value]) => (key.split("{")[0] === name ? sum + value : sum), 0);

test("docs/monitoring.md lists every metric", async () => {
  const code = (text?: string) => (text ? `\`${text}\`` : "");
  const sections = Object.entries(METRICS).map(([section, metrics]) => {
    const rows = metrics.map(({ name, labels, type, help, kafka }) => [
      code(name),
      type,
      labels?.join(", ") ?? "",
      help,
      code(kafka),
    ]);
    return [section, table(["Metric", "Type", "Labels", "Meaning", "Kafka"], rows)];
  });
  await expectPageToHold("monitoring.md", Object.fromEntries(sections));
});

test.each(["alerts.yml", "monitoring.md"])("every metric and label that %s names exists", (file) => {
  const text = readFileSync(join(REPO_ROOT, "docs", file), "utf8");
  const labelsOf = new Map<string, readonly string[]>();
  for (const { name, type, labels = [] } of Object.values(METRICS).flat()) {
    for (const end of type === "histogram" ? ["", "_bucket", "_sum", "_count"] : [""]) labelsOf.set(name + end, labels);
  }
  const uses = [...text.matchAll(/\b((?:tailrace|process)_\w+)(?:\{(\w+))?/g)];
  expect(uses.length).toBeGreaterThan(20);
  for (const [, name, label] of uses)
    expect(labelsOf.get(name), name).toEqual(expect.arrayContaining(label ? [label] : []));
});

test("a scrape counts what happened, and forgets what was deleted", async () => {
  const { scrape, admin, client, services } = await loneSite();
  const directory = `{directory="${services.replicas.stores.online()[0].path}"}`;
  const [group, label] = ['a"b\\c\nd é', 'group="a\\"b\\\\c\\nd é"'];
  await admin.createTopics([{ name: "t" }]);
  await expect(admin.createTopics([{ name: "t" }])).rejects.toThrow("TOPIC_ALREADY_EXISTS");
  const producer = client.producer();
  for (const timestampMs of [Date.now() - 100_000, Date.now()]) {
    await producer.send(["a", "b", "c"].map((value) => ({ topic: "t", value, timestampMs })));
  }
  for await (const record of client.consumer({ topics: ["t"], stopAtEnd: true })) expect(record.topic).toBe("t");
  await admin.setGroupOffsets(group, [{ topic: "t", partition: 0, offset: 1 }]);

  const values = valuesOf(await scrape());
  const sizeBytes = (await admin.describeLogDirs())[0].replicas.find(({ topic }) => topic === "t").sizeBytes;
  expect(values).toMatchObject({
    'tailrace_topic_records_in_total{topic="t"}': 6,
    'tailrace_topic_records_out_total{topic="t"}': 6,
    'tailrace_topic_bytes_in_total{topic="t"}': sizeBytes,
    'tailrace_topic_bytes_out_total{topic="t"}': sizeBytes,
    'tailrace_log_size_bytes{topic="t",partition="0"}': sizeBytes,
    'tailrace_requests_total{api="Produce"}': 2,
    'tailrace_request_duration_seconds_bucket{api="Produce",le="+Inf"}': 2,
    'tailrace_request_errors_total{api="CreateTopics",error="TOPIC_ALREADY_EXISTS"}': 1,
    [`tailrace_group_lag_records{${label},topic="t"}`]: 5,
    [`tailrace_directory_writable${directory}`]: 1,
    tailrace_controller: 1,
    tailrace_under_min_isr_partitions: 0,
  });
  expect(values[`tailrace_group_lag_seconds{${label},topic="t"}`]).toBeGreaterThanOrEqual(100);
  expect(values[`tailrace_sync_duration_seconds_count${directory}`]).toBeGreaterThanOrEqual(3);
  expect(values['tailrace_request_duration_seconds_sum{api="Produce"}']).toBeGreaterThan(0);
  expect(values['tailrace_connections{listener="PLAINTEXT"}']).toBeGreaterThan(0);
  await eventually(async () =>
    expect(valuesOf(await scrape()).tailrace_event_loop_delay_seconds_count).toBeGreaterThan(0),
  );

  await admin.deleteTopics(["t"]);
  await eventually(async () => expect(await scrape()).not.toMatch(/topic="t"|group=/));
});

test("the cleaner's backlog is the closed segments that it has not been through", async () => {
  const { scrape, admin, client } = await loneSite({ "log.cleaner.backoff.ms": 20 });
  const configs = { "cleanup.policy": "compact", "segment.ms": 1, "min.compaction.lag.ms": 3_600_000 };
  await admin.createTopics([{ name: "t", configs }]);
  const producer = client.producer();
  for (const ageMs of [300, 200, 100])
    await producer.send({ topic: "t", key: "k", value: "v", timestampMs: Date.now() - 100 * ageMs });
  const values = valuesOf(await scrape());
  expect(values.tailrace_cleaner_backlog_bytes).toBe(
    (values['tailrace_log_size_bytes{topic="t",partition="0"}'] / 3) * 2,
  );
  await admin.alterConfigs([{ type: "topic", name: "t", unset: ["min.compaction.lag.ms"] }]);
  await eventually(async () => expect(valuesOf(await scrape()).tailrace_cleaner_backlog_bytes).toBe(0));
});

test("a sum over a cluster counts lag, records and troubled partitions once", async () => {
  const { nodes, admin, client, running } = await clusterSite();
  await admin.createTopics([
    {
      name: "t",
      assignments: [
        [1, 3],
        [2, 3],
      ],
    },
    { name: "alone", assignments: [[3]] },
  ]);
  await client.producer().send([0, 1].map((partition) => ({ topic: "t", partition, value: "v" })));
  await admin.setGroupOffsets(
    "g",
    [0, 1].map((partition) => ({ topic: "t", partition, offset: 0 })),
  );
  const expectSums = (count: number, sums: Record<string, number>) =>
    eventually(async () => {
      const scrapes = await Promise.all(nodes.slice(0, count).map(async (node) => valuesOf(await node.scrape())));
      expect(Object.fromEntries(Object.keys(sums).map((name) => [name, sumOf(scrapes, `tailrace_${name}`)]))).toEqual(
        sums,
      );
      return scrapes;
    });
  const scrapes = await expectSums(3, {
    group_lag_records: 2,
    topic_records_in_total: 4,
    controller: 1,
    offline_partitions: 0,
  });
  expect(scrapes[2].tailrace_replication_bytes_in_total).toBeGreaterThan(0);
  await running.kill(3);
  const troubles = { offline_partitions: 1, down_brokers: 1, under_replicated_partitions: 8 };
  const after = await expectSums(2, { ...troubles, group_lag_records: 2, isr_expands_total: 0 });
  expect(sumOf(after, "tailrace_isr_shrinks_total")).toBe(8);
  await running.restart(3);
  await expectSums(2, { offline_partitions: 0, under_replicated_partitions: 0, isr_expands_total: 8 });
});

test("a quantile is estimated inside its bucket", () => {
  const durations = new Durations();
  expect(quantileMs(durations.counts, 0.5)).toBeUndefined();
  for (const durationMs of [6, 7, 8, 10, 60_000]) durations.add(durationMs);
  expect([0.4, 0.8, 0.99].map((share) => quantileMs(durations.counts, share))).toEqual([7.5, 10, 10_000]);
});
