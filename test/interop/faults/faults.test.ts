// Real brokers, etcd and clients under each kind of fault, judged by the simulation's checker. The tests run in order
// on one cluster. With FAULTS_SECONDS, faults are drawn at random for that long; FAULTS_SEED repeats the draws.
// What happened, the history and all logs are kept in .cache/faults.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { check } from "../../simulation/cluster/checker/check.ts";
import type { History, Read, Rule } from "../../simulation/cluster/checker/history.ts";
import { Random } from "../../simulation/world/random.ts";
import { tailraceLog } from "../../support/stored-log.ts";
import { audit, originalOf } from "./audit.ts";
import { type Fault, FAULTS } from "./faults.ts";
import { LOOPBACK, makeNamespaces, whyNoNamespaces } from "./network.ts";
import { Scene } from "./scene.ts";

const RANDOM_MS = 1000 * Number(process.env.FAULTS_SECONDS ?? 0);
const SEED = Number(process.env.FAULTS_SEED ?? (RANDOM_MS > 0 ? Date.now() % 1_000_000 : 1));

const obstacle = await whyNoNamespaces();
if (obstacle) console.warn(`Network partitions are skipped, as no network namespace can be made: ${obstacle}`);
const possible = FAULTS.filter((fault) => !(fault.needsNamespaces && obstacle));

let scene: Scene;

beforeAll(async () => {
  scene = new Scene(obstacle ? LOOPBACK : await makeNamespaces(), new Random(SEED));
  await scene.start();
});
afterAll(() => scene.close());

async function survive(fault: Fault) {
  const before = await scene.untilWhole();
  const led = scene.random.pick(before.events);
  scene.note(
    `${fault.name} (the victim, if any will do, is ${led.leaderId}; the controller is ${before.controllerId})`,
  );
  try {
    await fault.strike(scene, { victim: scene.leaderOf(led), led, before });
  } finally {
    await scene.recover();
  }
}

if (RANDOM_MS > 0) {
  test(`the cluster survives random faults, from seed ${SEED}`, { timeout: RANDOM_MS + 180_000 }, async () => {
    for (const endMs = Date.now() + RANDOM_MS; Date.now() < endMs;) await survive(scene.random.pick(possible));
  });
} else {
  for (const fault of FAULTS)
    test.runIf(possible.includes(fault))(`the cluster survives ${fault.name}`, () => survive(fault));
}

describe("afterwards", () => {
  beforeAll(() => audit(scene));

  test("the history breaks no promise", () => {
    expect(check(scene.history).slice(0, 20)).toEqual([]);
  });

  test("read-process-write has committed one copy of each record", () => {
    const idsIn = (topic: string) =>
      [0, 1, 2].flatMap((index) => finalRead(scene.history, `${topic}-${index}`).records.map(({ id }) => id));
    expect(idsIn("output").map(originalOf).sort()).toEqual(idsIn("input").sort());
  });

  test("only transactions have seen errors", () => {
    expect(scene.traffic.failures.filter(({ actor }) => !["java-copier", "go-transactor"].includes(actor))).toEqual([]);
  });

  test("no broker has logged an error, or the loss of committed records", () => {
    expect(scene.site.alarms).toEqual([]);
  });

  test("`tailrace log verify` finds no damage", async () => {
    for (const { dataDir } of scene.site.brokers)
      expect(await tailraceLog("verify", dataDir)).toMatchObject({ code: 0 });
  });

  const forgeries: Partial<Record<Rule, (history: History) => void>> = {
    lost: (history) => recordsOf(history, "input-0").pop(),
    "two-values": (history) => Object.assign(recordsOf(history, "input-0")[0]!, { id: "java-3" }),
    duplicated: (history) => recordsOf(history, "input-0").push({ offset: 10 ** 9, id: "java-0" }),
    "not-atomic": (history) => recordsOf(history, "output-0").pop(),
    "uncommitted-read": (history) => Object.assign(finalRead(history, "output-0", false), { isCommittedOnly: true }),
    "replicas-differ": ({ copies }) => (copies.find((it) => it.partition === "events-0")!.digests as unknown[]).pop(),
    "latest-went-back": ({ latests }) => Object.assign(latests.at(-1)!, { offset: 0 }),
  };
  test.each(Object.keys(forgeries))("a doctored history fails as %s", (rule) => {
    const history = structuredClone(scene.history);
    forgeries[rule](history);
    expect(check(history).map((violation) => violation.rule)).toContain(rule);
  });
});

function finalRead({ reads }: History, partition: string, isCommittedOnly = true): Read {
  return reads.find((it) => it.isFinal && it.partition === partition && it.isCommittedOnly === isCommittedOnly)!;
}

function recordsOf(history: History, partition: string) {
  return finalRead(history, partition).records as Read["records"][number][];
}
