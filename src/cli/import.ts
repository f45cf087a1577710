import { closeSync, openSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { tryLock } from "fs-native-extensions";
import { systemCode } from "../base/errors.ts";
import { unlessMissing } from "../base/files.ts";
import { silentLogger } from "../base/logger.ts";
import { brokerRow } from "../config/listener-settings.ts";
import { LiveConfig } from "../config/live-config.ts";
import { loadConfig } from "../config/load.ts";
import { realHost } from "../host/host.ts";
import { Copy, neededBytes, roomAt } from "../import/copy.ts";
import { Findings, ImportError } from "../import/findings.ts";
import { type Plan, planImport } from "../import/plan.ts";
import { noteDeletingDefaults } from "../import/settings.ts";
import { StoreError } from "../metadata/store.ts";
import { grouped, plural, size } from "./client/format.ts";
import { withProgress } from "./client/progress.ts";
import { sourcesOf } from "./config-sources.ts";
import { shellWord } from "./doctor/finding.ts";
import { readingDisk, say } from "./log-output.ts";
import type { SettingOptions } from "./server-options.ts";
import { printable } from "./text.ts";

export interface ImportFlags extends SettingOptions {
  readonly dataDir: string;
  readonly dryRun?: boolean;
  readonly partial?: boolean;
}

/** A dry run lists them all. */
const MAX_LISTED_ITEMS = 10;
/** Kafka makes or replaces one of these whenever it starts or stops. */
const TELLTALES = [".lock", ".kafka_cleanshutdown", "recovery-point-offset-checkpoint"];

/** Returns the exit code. Throws `StartError`. */
export async function importKafka(givenPaths: readonly string[], flags: ImportFlags): Promise<number> {
  const locks: number[] = [];
  // A closed pipe must not end the copy.
  process.stdout.on("error", () => {});
  try {
    const [sources, path] = resolvePaths(givenPaths, flags.dataDir);
    for (const source of sources) keepKafkaOut(source, locks);
    await run(sources, path, flags);
    return 0;
  } catch (error) {
    const isPlain = error instanceof ImportError || error instanceof StoreError;
    if (!isPlain && !/^E[A-Z]+$/.test(systemCode(error) ?? "")) throw error;
    process.stderr.write(`${printable((error as Error).message)}\nNothing was imported.\n`);
    return 1;
  } finally {
    locks.forEach((fd) => closeSync(fd));
  }
}

async function run(sources: readonly string[], path: string, flags: ImportFlags): Promise<void> {
  const config = new LiveConfig(loadConfig(sourcesOf(flags)));
  const host = realHost({ ...silentLogger, error: say });
  const roomBytes = roomAt(host.disk, path);
  const before = traceOf(sources);
  const findings = new Findings();
  const plan = await withProgress(
    () => "Reading Kafka's metadata and groups",
    () => planImport(readingDisk, sources, config, findings),
  );
  if (flags.config === undefined) noteDeletingDefaults(config, findings);
  say(`Kafka cluster ${plan.clusterId}: ${describe(plan)}.`);
  const hasLosses = findings.losses.size > 0;
  report(findings, flags.dryRun ? Infinity : MAX_LISTED_ITEMS);
  if (hasLosses && !flags.partial)
    throw new ImportError("To import the rest without what is listed as LOST, add --partial.");
  const checkRoom = (freeBytes = Infinity): void => {
    if (freeBytes >= neededBytes(plan)) return;
    throw new ImportError(`The import needs ${size(neededBytes(plan))}, and ${path} has ${size(freeBytes)} free.`);
  };
  checkRoom(roomBytes);
  if (flags.dryRun) return say("This was a dry run: nothing was written, and the records' checksums were not checked.");

  const checkSource = (): void => {
    if (traceOf(sources) !== before)
      throw new ImportError("Kafka has run during the import. Stop it, and import again.");
  };
  const copy = new Copy(host, plan, {
    sourceDisk: readingDisk,
    path,
    config,
    findings,
    keepsDamage: flags.partial === true,
    checkSource,
  });
  const progress = (): string =>
    copy.isSyncing
      ? "Syncing"
      : `Copied ${size(copy.copiedBytes)} of ${size(plan.sizeBytes)}, and ${grouped(copy.partitionCount)} of ${plural(plan.partitions.length, "partition")}`;
  await withProgress(progress, () => copy.run(() => checkRoom(roomAt(host.disk, path))));
  report(findings, Infinity);
  const seconds = (performance.now() / 1000).toFixed(1);
  say(
    `Imported ${plural(copy.partitionCount, "partition")} and ${size(copy.copiedBytes)} in ${seconds} s, for node.id ${config.broker["node.id"]}.`,
  );
  say(`Start it: tailrace start ${startFlags(flags).map(shellWord).join(" ")}`);
}

/** Without the same settings, the broker would delete what they keep. A value that may be a secret is left out. */
function startFlags({ dataDir, config, override = {} }: ImportFlags): string[] {
  const overrides = Object.entries(override).flatMap(([name, text]) => {
    const row = brokerRow(name);
    return ["--override", `${name}=${row === undefined || row.type.isSecret ? "..." : text}`];
  });
  return ["--data-dir", dataDir, ...(config === undefined ? [] : ["--config", config]), ...overrides];
}

function describe({ topics, partitions, sizeBytes, records }: Plan): string {
  const counted = Object.entries({ acl: "ACL", "scram-credential": "SCRAM credential", quota: "quota" }).flatMap(
    ([kind, noun]) => {
      const count = records.filter(({ type }) => type === kind).length;
      return count === 0 ? [] : plural(count, noun);
    },
  );
  return [plural(topics.length, "topic"), plural(partitions.length, "partition"), size(sizeBytes), ...counted].join(
    ", ",
  );
}

/** Prints what has been found since the last time. */
function report({ losses, notes }: Findings, maxItems: number): void {
  for (const [label, found] of [
    ["LOST", losses],
    ["NOTE", notes],
  ] as const) {
    for (const [heading, items] of found) {
      say(`${label} ${heading}:`);
      for (const item of items.sort().slice(0, maxItems)) say(`  ${item}`);
      if (items.length > maxItems) say(`  and ${grouped(items.length - maxItems)} more, which --dry-run lists`);
    }
    found.clear();
  }
}

/** An argument may be a list with commas, as log.dirs is. */
function resolvePaths(givenPaths: readonly string[], dataDir: string): [sources: string[], target: string] {
  const isThere = (path: string): boolean => unlessMissing(() => statSync(path).isDirectory()) === true;
  const paths = givenPaths.flatMap((path) => (isThere(path) ? path : path.split(",").map((it) => it.trim())));
  const target = realPathOf(resolve(dataDir));
  const sources = paths.map((path) => {
    if (!isThere(path)) throw new ImportError(`${path} is not a directory.`);
    const source = realpathSync(path);
    if ((target + sep).startsWith(source + sep) || source.startsWith(target + sep)) {
      throw new ImportError(`--data-dir must lie apart from ${path}, which an import never changes.`);
    }
    return source;
  });
  return [[...new Set(sources)], target];
}

function realPathOf(path: string): string {
  return unlessMissing(() => realpathSync(path)) ?? join(realPathOf(dirname(path)), basename(path));
}

/** A shared lock needs no leave to write. After a clean stop there is no file to lock. */
function keepKafkaOut(source: string, locks: number[]): void {
  const fd = unlessMissing(() => openSync(join(source, ".lock"), "r"));
  if (fd === undefined) return;
  locks.push(fd);
  if (!tryLock(fd, { shared: true })) throw new ImportError(`${source} is in use by a running broker. Stop it first.`);
}

function traceOf(sources: readonly string[]): string {
  return sources
    .flatMap((source) => TELLTALES.map((name) => unlessMissing(() => statSync(join(source, name)).mtimeMs)))
    .join();
}
