// The run itself: a kill in each round, and the verdict after the last.
import { setTimeout as sleep } from "node:timers/promises";
import { viewOf } from "../interop/faults/observer.ts";
import type { Broker, Site } from "../interop/faults/site.ts";
import { tailraceLog } from "../support/stored-log.ts";
import { Load } from "./load.ts";
import { type Stage, untilNone } from "./stage.ts";
import { MEASURES, medianOf, MIN_JUDGED_ROUNDS, trendOf, type Usage, usageOf } from "./usage.ts";

const SAMPLES_PER_ROUND = 20;

/** All that a broker keeps for hours or days by default goes within a few rounds, so that growth is a leak. */
export function settingsFor(roundMs: number) {
  return {
    "log.roll.ms": roundMs / 2,
    "log.retention.ms": 3 * roundMs,
    "log.retention.check.interval.ms": roundMs / 10,
    "log.segment.delete.delay.ms": roundMs / 4,
    "log.cleaner.backoff.ms": roundMs / 4,
    "log.cleaner.delete.retention.ms": roundMs,
    "producer.id.expiration.ms": 3 * roundMs,
    "transactional.id.expiration.ms": 3 * roundMs,
    "transaction.remove.expired.transaction.cleanup.interval.ms": roundMs,
    "leader.imbalance.check.interval.seconds": Math.ceil(roundMs / 6000),
    "group.consumer.min.heartbeat.interval.ms": 1000,
    "group.consumer.heartbeat.interval.ms": 1000,
  };
}

export async function runRounds(site: Site, stage: Stage, count: number): Promise<void> {
  // A killed broker starts afresh, so only one that is never killed can show a leak.
  const [spared, ...victims] = site.brokers;
  const load = new Load(stage);
  await load.start();
  const startMs = Date.now();
  const usages: Usage[] = [];
  printRow(["round", "seconds", "killed", "records", ...MEASURES, "auditorMib"]);
  for (let round = 1; round <= count; round++) {
    const victim = stage.random.pick(victims);
    const [usage] = await Promise.all([watch(spared, stage.roundMs), strike(site, stage, load, victim, round)]);
    usages.push(usage);
    printRow([
      round,
      (Date.now() - startMs) / 1000,
      victim.nodeId,
      load.acknowledged,
      ...figuresOf(usage),
      process.memoryUsage.rss() / 2 ** 20,
    ]);
    expectNoAlarm(site);
  }
  const { expired, compacted } = await load.finish();
  await Promise.all(site.brokers.map((broker) => broker.end("stop")));
  expectNoAlarm(site);
  for (const { dataDir } of site.brokers) {
    const { code, stdout, stderr } = await tailraceLog("verify", dataDir);
    if (code !== 0) throw new Error(`${dataDir} is damaged:\n${stdout}${stderr}`);
  }

  const totals = {
    "acknowledged records": load.acknowledged,
    "records removed by retention": expired,
    "records removed by compaction": compacted,
    ...stage.counts,
  };
  for (const [what, total] of Object.entries(totals)) console.log(`${what}: ${total}`);
  console.log("Nothing was lost, repeated or out of order.");
  if (count < MIN_JUDGED_ROUNDS) return console.log(`It takes ${MIN_JUDGED_ROUNDS} rounds to judge growth.`);
  if (expired === 0 || compacted === 0) throw new Error("Retention or compaction has removed nothing.");
  const { middle, last, grown } = trendOf(usages);
  printRow(["middle third", "", "", "", ...figuresOf(middle)]);
  printRow(["last third", "", "", "", ...figuresOf(last)]);
  if (grown.length > 0) throw new Error(`Broker ${spared.nodeId} has grown in ${grown.join(" and ")}.`);
  console.log(`Broker ${spared.nodeId} has stayed level.`);
}

/** The broker is back either within its lease, or after it has been fenced. */
async function strike(site: Site, stage: Stage, load: Load, victim: Broker, round: number): Promise<void> {
  const { random, roundMs } = stage;
  await sleep(roundMs * random.magnitude(0.1, 0.3));
  await victim.end("kill");
  await sleep(random.chance(0.25) ? 0 : roundMs * random.magnitude(0.1, 0.3));
  await victim.start();
  await untilNone("replicas are out of sync", async () => {
    const views = await Promise.all(site.brokers.map((broker) => viewOf(broker).catch(() => undefined)));
    return views.flatMap(
      (view) => view?.partitions.filter(({ isr }) => isr.length < 3).map(({ name }) => name) ?? "no answer",
    );
  });
  await load.audit();
  await load.useScratchTopic(`scratch-${round}`);
}

/** Its metrics are scraped too, as they would be in production. */
async function watch(broker: Broker, forMs: number): Promise<Usage> {
  const samples: Usage[] = [];
  for (const startMs = Date.now(); samples.length < SAMPLES_PER_ROUND;) {
    const { running } = broker;
    if (!running) throw new Error(`Broker ${broker.nodeId} has ended:\n${broker.log.slice(-2000)}`);
    samples.push(await usageOf(running.pid, broker.dataDir));
    if (samples.length % 5 === 0) await (await fetch(`${await running.httpUrl()}/metrics`)).text();
    await sleep(Math.max(0, startMs + (forMs * samples.length) / SAMPLES_PER_ROUND - Date.now()));
  }
  return medianOf(samples);
}

function expectNoAlarm({ crashes, alarms }: Site): void {
  const all = [...crashes, ...alarms];
  if (all.length > 0) throw new Error(all.slice(0, 10).join("\n"));
}

const figuresOf = (usage: Usage) => MEASURES.map((measure) => usage[measure]);

function printRow(cells: (string | number)[]): void {
  console.log(cells.map((cell) => String(typeof cell === "number" ? Math.round(cell) : cell).padStart(12)).join(""));
}
