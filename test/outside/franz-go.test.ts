// The tests of franz-go's pkg/kgo, unchanged. KGO_RUN picks some by a pattern, and KGO_TEST_RECORDS shrinks the long ones.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { run } from "../support/child.ts";
import { CACHE_DIR } from "../support/kafka.ts";
import { passwordOf } from "../support/sasl.ts";
import { ON_KAFKA, startBrokers } from "../support/either-broker.ts";

const LIMIT_MS = 30 * 60_000;

test.for([1, 3] as const)("franz-go's tests with %i brokers", { timeout: LIMIT_MS + 120_000 }, async (count) => {
  const brokers = await startBrokers(count);
  onTestFinished(() => brokers.stop());
  const env = {
    ...process.env,
    KGO_SEEDS: brokers.bootstrap,
    KGO_TEST_RF: String(count),
    KGO_TEST_SCRAM_SEEDS: brokers.scramBootstrap,
    KGO_TEST_SCRAM: `alice:${passwordOf("alice")}`,
  };
  const args = [
    "-test.v",
    "-test.parallel=8",
    `-test.timeout=${process.env["KGO_TIMEOUT"] ?? `${LIMIT_MS}ms`}`,
    `-test.run=${process.env["KGO_RUN"] ?? ""}`,
  ];
  const options = { cwd: process.env["KGO_SOURCE"], env, timeoutMs: LIMIT_MS + 60_000, allowFailure: true };
  const { code, stdout, stderr } = await run(join(CACHE_DIR, "kgo.test"), args, options);
  const logPath = join(CACHE_DIR, `kgo-${ON_KAFKA ? "kafka" : "tailrace"}-${count}.log`);
  writeFileSync(logPath, stdout + stderr);

  const named = (outcome: string) =>
    [...stdout.matchAll(new RegExp(`--- ${outcome}: (\\S+)`, "g"))].map(([, name]) => name);
  console.log(
    `${named("PASS").length} tests and subtests passed. Skipped: ${named("SKIP").join(", ")}. See ${logPath}`,
  );
  expect(named("FAIL")).toEqual([]);
  expect(code).toBe(0);
});
