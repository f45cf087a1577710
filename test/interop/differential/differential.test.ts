// Plays every scenario against Kafka and against Tailrace, and compares what they answer.
// To extend it, add a file to scenarios/. What Kafka answered in the last run is in .cache/differential.jsonl.
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ApiVersions } from "../../../src/protocol/messages/api-versions.ts";
import { CACHE_DIR } from "../../support/kafka.ts";
import { startBrokers } from "./brokers.ts";
import { compare, type Mismatch } from "./compare.ts";
import { type Case, differences } from "./differences.ts";
import { Peer, type Side } from "./peer.ts";
import type { Scenario } from "./scenario.ts";

const files = import.meta.glob<Scenario[]>("./scenarios/*.ts", { eager: true, import: "default" });
const scenarios = Object.values(files).flat();
const cases = differences.flatMap((difference) => difference.cases);
const TRANSCRIPTS = join(CACHE_DIR, "differential.jsonl");

let brokers: Awaited<ReturnType<typeof startBrokers>>;
const played = new Set<Scenario>();
const casesSeen = new Set<Case>();

beforeAll(async () => {
  rmSync(TRANSCRIPTS, { force: true });
  brokers = await startBrokers();
});
afterAll(() => brokers?.stop());

function play(scenario: Scenario, version: number, side: Side): Promise<Map<string, unknown>> {
  return Peer.using(side, `s${scenarios.indexOf(scenario)}v${version}`, async (peer) => {
    await scenario.play(peer, version);
    expect(peer.asked, "the requests that it compares").toContain(`${scenario.api.key}/${version}`);
    return peer.transcript;
  });
}

function explains(declared: Case, step: string, { field, kafka, tailrace }: Mismatch): boolean {
  const is = (actual: string, expected: string | RegExp) =>
    typeof expected === "string" ? actual === expected : expected.test(actual);
  return (
    is(step, declared.step) &&
    is(field, declared.field ?? "") &&
    is(kafka, declared.kafka) &&
    is(tailrace, declared.tailrace)
  );
}

async function undeclaredMismatches(scenario: Scenario, version: number): Promise<Mismatch[]> {
  const name = `${scenario.api.name}: ${scenario.title}`;
  const [kafka, tailrace] = await Promise.all([
    play(scenario, version, brokers.kafka),
    play(scenario, version, brokers.tailrace),
  ]);
  const lines = [...kafka].map(([step, outcome]) => `${JSON.stringify({ name, version, step, outcome })}\n`);
  appendFileSync(TRANSCRIPTS, lines.join(""));
  return compare(kafka, tailrace).filter((mismatch) => {
    const declared = cases.find((each) => explains(each, `${name}: ${mismatch.step}`, mismatch));
    if (declared) casesSeen.add(declared);
    return !declared;
  });
}

/** One line for each mismatch, with all the versions that have it. */
async function report(scenario: Scenario): Promise<string[]> {
  const versionsByLine = new Map<string, number[]>();
  const rounds = scenario.alone ? scenario.versions.map((version) => [version]) : [scenario.versions];
  for (const round of rounds) {
    const results = await Promise.all(round.map((version) => undeclaredMismatches(scenario, version)));
    for (const [index, mismatches] of results.entries()) {
      for (const { step, field, kafka, tailrace } of mismatches) {
        const line = `${step} [${field}] Kafka: ${kafka.slice(0, 400)}, Tailrace: ${tailrace.slice(0, 400)}`;
        versionsByLine.set(line, [...(versionsByLine.get(line) ?? []), round[index]!]);
      }
    }
  }
  played.add(scenario);
  return [...versionsByLine].map(([line, versions]) => `v${versions.join()} ${line}`);
}

describe.each([...new Set(scenarios.map(({ api }) => api.name))])("%s", (apiName) => {
  for (const scenario of scenarios.filter(({ api }) => api.name === apiName)) {
    test(`${scenario.title}`, async () => expect(await report(scenario)).toEqual([]));
  }
});

test("every version that Tailrace advertises has a scenario", async () => {
  const { apiKeys } = await Peer.using(brokers.tailrace, "coverage", async (peer) =>
    (await peer.connect()).call(ApiVersions, 0, {}),
  );
  const advertised = apiKeys.flatMap(({ apiKey, minVersion, maxVersion }) =>
    Array.from({ length: maxVersion - minVersion + 1 }, (_, i) => `${apiKey}/${minVersion + i}`),
  );
  const covered = scenarios.flatMap(({ api, versions }) => versions.map((version) => `${api.key}/${version}`));
  expect(advertised).not.toEqual([]);
  expect(advertised.filter((version) => !covered.includes(version))).toEqual([]);
});

test("every declared difference still shows", ({ skip }) => {
  skip(played.size < scenarios.length, "it needs a run of all the scenarios");
  expect(cases.filter((declared) => !casesSeen.has(declared))).toEqual([]);
});
