import { resolve, sep } from "node:path";
import { sharedStoreSettings } from "./etcd-settings.ts";
import { heartbeatProblem } from "./group-configs.ts";
import { givenLayers, resolveBroker } from "./layers.ts";
import { reviewListenerSettings } from "./listener-review.ts";
import { brokerRow } from "./listener-settings.ts";
import { PORT } from "./listener-syntax.ts";
import { interBrokerListenerOf, listenersToBind, withPort } from "./listeners.ts";
import { mergeSources } from "./merge.ts";
import { reviewSettings } from "./review.ts";
import { idleSaslNotices, saslConfigOf } from "./sasl-config.ts";
import { valueProblem } from "./setting.ts";
import { fromEnv, fromFile, fromOverrides, invalidConfig } from "./sources.ts";
import type { StaticConfig } from "./static-config.ts";
import { storeProblem } from "./tier-settings.ts";

/** Each source wins over those listed before it. */
export interface ConfigSources {
  readonly file?: { readonly name: string; readonly bytes: Uint8Array };
  readonly env?: Record<string, string | undefined>;
  readonly overrides?: Record<string, string | number | boolean>;
  /** The port of the first client listener. */
  readonly port?: number;
  readonly dataDir?: string;
}

/** Reads and checks a broker's settings. Throws a `StartError` that names the source, the setting and the cause. */
export function loadConfig({ file, env = {}, overrides = {}, port, dataDir }: ConfigSources): StaticConfig {
  const merged = mergeSources([
    file === undefined ? [] : fromFile(file),
    fromEnv(env),
    fromOverrides(overrides),
    dataDir === undefined ? [] : [{ name: "log.dirs", text: dataDir, origin: "Data directory" }],
  ]);
  const notices = [...merged.notices, ...reviewSettings(merged.assignments.values())];

  const given = new Map<string, string>();
  for (const [name, { name: givenAs, text, origin }] of merged.assignments) {
    const row = brokerRow(name);
    if (row === undefined) continue;
    const problem = valueProblem(givenAs, row.type, text);
    if (problem !== undefined) throw invalidConfig(origin, problem);
    given.set(name, text);
    if (row.alias !== undefined) given.set(row.alias, text);
  }
  const layers = givenLayers(given);

  if (port !== undefined) {
    const problem = valueProblem("The port", PORT, String(port));
    if (problem !== undefined) throw invalidConfig(undefined, problem);
    for (const [name, text] of withPort(resolveBroker(layers), port)) given.set(name, text);
  }

  const broker = resolveBroker(layers);
  const refuse = (setting: string, problem: string): never => {
    throw invalidConfig(merged.assignments.get(setting)?.origin, problem);
  };
  const heartbeats = heartbeatProblem(broker);
  if (heartbeats !== undefined) refuse("group.consumer.heartbeat.interval.ms", heartbeats);
  const store = storeProblem(broker["remote.log.storage.url"], broker["remote.log.storage.system.enable"]);
  if (store !== undefined) refuse("remote.log.storage.url", store);
  // `dataDir` is one path even if it holds a comma.
  const paths = dataDir === undefined ? broker["log.dirs"].filter(Boolean) : [dataDir];
  const dataDirs = [...new Set(paths.map((path) => resolve(path)))];
  for (const outer of dataDirs) {
    const inner = dataDirs.find((path) => path.startsWith(outer + sep));
    if (inner !== undefined)
      refuse("log.dirs", `log.dirs names ${inner}, which lies within ${outer}; keep them apart.`);
  }
  const listeners = listenersToBind(broker, refuse);
  notices.push(...reviewListenerSettings(merged.assignments.values(), broker, listeners));
  const config = {
    given,
    broker,
    dataDirs,
    metadataDir: broker["metadata.log.dir"] ? resolve(broker["metadata.log.dir"]) : undefined,
    sharedStore: sharedStoreSettings(broker, refuse),
    listeners,
    interBrokerListener: interBrokerListenerOf(broker, listeners, refuse),
  };
  const sasl = saslConfigOf(config, refuse);
  return { ...config, sasl, notices: [...notices, ...idleSaslNotices(given, sasl)] };
}
