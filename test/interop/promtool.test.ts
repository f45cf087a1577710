import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loneSite } from "../observe/site.ts";
import { REPO_ROOT } from "../support/child.ts";
import { temporaryFolder } from "../support/folder.ts";

const RULES = join(REPO_ROOT, "docs/alerts.yml");

/** Throws unless it exits with 0. */
const promtool = (args: string[], input = "") => execFileSync("promtool", args, { input, encoding: "utf8" });

test("promtool accepts the alert rules", () => {
  expect(promtool(["check", "rules", "--lint-fatal", RULES])).toMatch(/SUCCESS: \d+ rules/);
});

test("promtool finds nothing wrong with a scrape", async () => {
  const { scrape, admin, client } = await loneSite({ "remote.log.storage.url": `file://${temporaryFolder()}` });
  await admin.createTopics([{ name: "t", configs: { "remote.storage.enable": true } }]);
  await client.producer().send({ topic: "t", value: "v" });
  await admin.setGroupOffsets('a"b\\c\nd é', [{ topic: "t", partition: 0, offset: 0 }]);
  const text = await scrape();
  expect(text).toContain("tailrace_group_lag_seconds{");
  expect(promtool(["check", "metrics"], text)).toBe("");
});

test("the rules that join two metrics fire when they should", () => {
  const at = { job: "tailrace", instance: "a" };
  const series = (name: string, value: number, labels = {}) => {
    const pairs = Object.entries({ ...at, ...labels }).map(([key, text]) => `${key}="${text}"`);
    return { series: `${name}{${pairs.join()}}`, values: `${value}+0x90` };
  };
  const fires = (name: string, labels: object) => ({
    expr: `count by (instance, group) (ALERTS{alertname="${name}", alertstate="firing"})`,
    eval_time: "80m",
    exp_samples: [
      {
        labels: `{${Object.entries(labels)
          .map(([key, text]) => `${key}="${text}"`)
          .join()}}`,
        value: 1,
      },
    ],
  });
  const input_series = [
    ...["stuck", "idle"].map((group) => series("tailrace_group_lag_seconds", 600, { group, topic: "t" })),
    series("tailrace_group_members", 1, { group: "stuck" }),
    series("tailrace_group_members", 0, { group: "idle" }),
    series("tailrace_cleaner_backlog_bytes", 30),
    series("tailrace_disk_size_bytes", 100, { directory: "/d" }),
    series("tailrace_disk_free_bytes", 10, { directory: "/d" }),
    series("tailrace_broker_info", 1, { node_id: "1" }),
    series("process_open_fds", 900),
    series("process_max_fds", 1000),
  ];
  const promql_expr_test = [
    fires("TailraceGroupBehind", { group: "stuck" }),
    ...["CleanerBehind", "DiskLow", "DescriptorsLow"].map((name) => fires(`Tailrace${name}`, { instance: "a" })),
  ];
  const file = join(temporaryFolder(), "rules-test.yml");
  writeFileSync(
    file,
    JSON.stringify({ rule_files: [RULES], tests: [{ interval: "1m", input_series, promql_expr_test }] }),
  );
  expect(promtool(["test", "rules", file])).toContain("SUCCESS");
});
