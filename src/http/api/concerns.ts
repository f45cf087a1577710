// What needs attention, in sentences.
import { countUnderMinInSync, standingOf } from "../../api/observer/standing.ts";
import type { Services } from "../../api/services.ts";
import { plural } from "../../base/figures.ts";
import { quoted } from "../../config/setting.ts";
import type { TopicImage } from "../../metadata/image.ts";
import type { ReplyOf, ReportBroker, ReportGroups, ReportTransactions } from "../../protocol/private/reports.ts";
import type { Broker, Concern } from "./types.ts";

export type BrokerReport = ReplyOf<typeof ReportBroker>;

interface Findings {
  readonly brokers: readonly Broker[];
  readonly reports: ReadonlyMap<number, BrokerReport>;
  readonly topics: readonly TopicImage[];
  /** Those with members that lag by `WORRYING_LAG_MS` or more. The others lag on purpose, or were abandoned. */
  readonly groups: ReplyOf<typeof ReportGroups>["groups"];
  readonly transactions: ReplyOf<typeof ReportTransactions>["transactions"];
}

export const MAX_CONCERNS_OF_KIND = 10;
export const WORRYING_LAG_MS = 5 * 60_000;
const WORRYING_TRANSACTION_MS = 5 * 60_000;
const WORRYING_DISK_SHARE = 0.85;

/** The gravest first. */
export function concernsOf(
  services: Services,
  { brokers, reports, topics, groups, transactions }: Findings,
): Concern[] {
  const ofBrokers = brokers.flatMap((broker) => ofBroker(services, broker, reports.get(broker.nodeId)));
  const ofTopics = topics.flatMap((topic) => ofTopic(services, topic) ?? []);
  const ofGroups = groups
    .toSorted((a, b) => b.lagMs - a.lagMs)
    .map(({ name, lagMs }) => about("group", name, "warning", `Group ${quoted(name)} is ${spanOf(lagMs)} behind.`));
  const ofTransactions = transactions
    .filter(({ ageMs }) => ageMs >= WORRYING_TRANSACTION_MS)
    .sort((a, b) => b.ageMs - a.ageMs)
    .map(({ transactionalId: id, ageMs }) => {
      const message = `Transaction ${quoted(id)} has held up readers of committed records for ${spanOf(ageMs)}.`;
      return about("transaction", id, "warning", message);
    });
  const kinds = { brokers: ofBrokers, topics: ofTopics, groups: ofGroups, transactions: ofTransactions };
  return gravestFirst(Object.entries(kinds).flatMap(([things, concerns]) => foremost(concerns, things)));
}

function ofBroker({ replicas, nodeId: self }: Services, { nodeId, state }: Broker, report?: BrokerReport): Concern[] {
  const found: Concern[] = [];
  const note = (severity: Concern["severity"], message: string): void =>
    void found.push(about("broker", String(nodeId), severity, message));
  if (nodeId === self && replicas.isIsolated) {
    note("critical", `Broker ${nodeId} is cut off from the cluster, so what it shows may be out of date.`);
  } else if (state !== "up") note("critical", `Broker ${nodeId} ${state === "down" ? "is down" : "does not answer"}.`);
  for (const { path, isOnline, refusesWrites, damagedLogs, totalBytes, usableBytes } of report?.directories ?? []) {
    const name = `Directory ${path} of broker ${nodeId}`;
    const usedShare = totalBytes > 0 ? 1 - usableBytes / totalBytes : 0;
    if (!isOnline) note("critical", `${name} is offline.`);
    else if (refusesWrites) note("critical", `${name} refuses records, because its disk is full or fails to write.`);
    else if (usedShare >= WORRYING_DISK_SHARE) {
      note("warning", `${name} is on a disk that is ${Math.floor(usedShare * 100)}% full.`);
    }
    if (damagedLogs > 0) note("critical", `${name} has ${plural(damagedLogs, "damaged log")}.`);
  }
  return found;
}

function ofTopic({ config }: Services, topic: TopicImage): Concern | undefined {
  const { offline, underReplicated } = standingOf(topic);
  const has = (severity: Concern["severity"], count: number, what: string): Concern =>
    about("topic", topic.name, severity, `Topic ${topic.name} has ${plural(count, "partition")} ${what}.`);
  if (offline > 0) return has("critical", offline, "without a leader");
  const underMin = countUnderMinInSync(topic, config);
  if (underMin > 0) return has("critical", underMin, "with too few replicas in sync to commit records");
  return underReplicated > 0 ? has("warning", underReplicated, "with a replica out of sync") : undefined;
}

function foremost(concerns: Concern[], things: string): Concern[] {
  const rest = gravestFirst(concerns).splice(MAX_CONCERNS_OF_KIND);
  if (rest.length === 0) return concerns;
  const message = `Left out here: ${plural(rest.length, "more concern")} about ${things}.`;
  return [...concerns, { severity: rest[0]!.severity, message, subject: null }];
}

function gravestFirst(concerns: Concern[]): Concern[] {
  return concerns.sort((a, b) => Number(b.severity === "critical") - Number(a.severity === "critical"));
}

function about(
  kind: NonNullable<Concern["subject"]>["kind"],
  name: string,
  severity: Concern["severity"],
  message: string,
): Concern {
  return { severity, message, subject: { kind, name } };
}

function spanOf(durationMs: number): string {
  const minutes = Math.floor(durationMs / 60_000);
  if (minutes < 120) return plural(minutes, "minute");
  return minutes < 48 * 60 ? plural(Math.floor(minutes / 60), "hour") : plural(Math.floor(minutes / (24 * 60)), "day");
}
