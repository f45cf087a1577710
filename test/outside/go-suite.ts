// Runs a Go package's tests, which run.sh has built. GO_TEST_RUN picks some by a pattern.
import { writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { run } from "../support/child.ts";
import { ON_KAFKA } from "../support/either-broker.ts";
import { CACHE_DIR } from "../support/kafka.ts";

const FOLDER = join(CACHE_DIR, "outside");
const LIMIT_MS = 30 * 60_000;

/** Leaves Go the time to report on a test that hangs. */
export const SUITE_OPTIONS = { timeout: LIMIT_MS + 180_000 };

if (Object.keys(networkInterfaces()).join() !== "lo") {
  throw new Error("These tests need a network of their own. Run them by `npm run test:outside`.");
}

/** Returns the names of the tests and subtests that failed. Throws unless the suite ran to its end. */
export async function runGoSuite(name: string, label: string, env: NodeJS.ProcessEnv, more: string[] = []) {
  const picked = `-test.run=${process.env["GO_TEST_RUN"] ?? "^Test"}`;
  const args = ["-test.v", "-test.parallel=8", `-test.timeout=${LIMIT_MS}ms`, picked, ...more];
  const { stdout, stderr } = await run(join(FOLDER, `${name}.test`), args, {
    cwd: join(FOLDER, name),
    env: { ...process.env, ...env },
    timeoutMs: LIMIT_MS + 60_000,
    allowFailure: true,
  });
  const logPath = join(FOLDER, `${name}-${ON_KAFKA ? "kafka" : "tailrace"}-${label}.log`);
  writeFileSync(logPath, stdout + stderr);
  if (!/^(PASS|FAIL)$/m.test(stdout)) throw new Error(`The suite ended early. See ${logPath}`);

  const named = (outcome: string) =>
    Array.from(stdout.matchAll(new RegExp(`--- ${outcome}: (\\S+)`, "g")), ([, test]) => test!);
  console.log(
    `${named("PASS").length} tests and subtests passed. Skipped: ${named("SKIP").join(", ")}. See ${logPath}`,
  );
  return named("FAIL");
}
