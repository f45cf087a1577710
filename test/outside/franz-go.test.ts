// The tests of franz-go's pkg/kgo, unchanged. KGO_TEST_RECORDS shrinks the long ones.
import { expect, onTestFinished, test } from "vitest";
import { startBrokers } from "../support/either-broker.ts";
import { passwordOf } from "../support/sasl.ts";
import { runGoSuite, SUITE_OPTIONS } from "./go-suite.ts";

test.for([1, 3] as const)("franz-go's tests with %i brokers", SUITE_OPTIONS, async (count) => {
  const brokers = await startBrokers(count);
  onTestFinished(() => brokers.stop());
  const env = {
    KGO_SEEDS: brokers.bootstrap,
    KGO_TEST_RF: String(count),
    KGO_TEST_SCRAM_SEEDS: brokers.scramBootstrap,
    KGO_TEST_SCRAM: `alice:${passwordOf("alice")}`,
  };
  expect(await runGoSuite("franz-go", String(count), env)).toEqual([]);
});
