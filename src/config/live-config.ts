import type { ServerTls } from "../base/tls.ts";
import type { Refusal } from "../protocol/errors.ts";
import type { BrokerSettings } from "./broker-settings.ts";
import { checkTopic } from "./check.ts";
import { type Description, describeTopic, describeTopicDefaults } from "./describe.ts";
import {
  CLUSTER_BUILT_IN,
  isSet,
  type Layers,
  NO_SETTINGS,
  resolveBroker,
  resolveTopic,
  resolveTopicDefaults,
} from "./layers.ts";
import { listenerValue, settingsForListener } from "./listener-settings.ts";
import type { SettingTexts } from "./setting.ts";
import type { ListenerConfig, StaticConfig } from "./static-config.ts";
import type { TopicSettings } from "./topic-settings.ts";

/** The settings in force: those of the start, under those that admin clients have made since. */
export class LiveConfig {
  readonly listeners: readonly ListenerConfig[];
  readonly interBrokerListener: ListenerConfig;
  readonly sasl: StaticConfig["sasl"];
  readonly #byListener = new Map<string, BrokerSettings>();
  readonly #tls = new Map<string, ServerTls>();
  #layers: Layers;
  #broker: BrokerSettings;
  #topicDefaults: TopicSettings;
  #describedDefaults: ReadonlyMap<string, Description> | undefined;
  /** The topics of one request mostly have the same overrides, and so can share their settings. */
  #lastTopic: { readonly overrides: SettingTexts; readonly settings: TopicSettings } | undefined;

  constructor({ given, broker, sharedStore, listeners, interBrokerListener, sasl }: StaticConfig) {
    this.sasl = sasl;
    this.listeners = listeners;
    this.interBrokerListener = interBrokerListener;
    const builtIn = sharedStore === undefined ? NO_SETTINGS : CLUSTER_BUILT_IN;
    this.#layers = { given, clusterDefaults: NO_SETTINGS, thisBroker: NO_SETTINGS, builtIn };
    this.#broker = sharedStore === undefined ? broker : resolveBroker(this.#layers);
    this.#topicDefaults = resolveTopicDefaults(this.#layers);
  }

  get layers(): Layers {
    return this.#layers;
  }

  /** A snapshot, which `update` replaces. */
  get broker(): BrokerSettings {
    return this.#broker;
  }

  /** As `broker`, with the values that are given under the listener's prefix, or its mechanism's. */
  forListener(listener: string, mechanism?: string): BrokerSettings {
    const key = `${listener} ${mechanism}`;
    if (!this.#byListener.has(key)) this.#byListener.set(key, settingsForListener(this.#layers, listener, mechanism));
    return this.#byListener.get(key)!;
  }

  /** Only what is given under the listener's prefix. */
  listenerValue<Name extends keyof BrokerSettings>(listener: string, setting: Name): BrokerSettings[Name] | undefined {
    return listenerValue(this.#layers, listener, setting);
  }

  /** The last that loaded without fault. Undefined for a listener without TLS. */
  tlsOf(listener: string): ServerTls | undefined {
    return this.#tls.get(listener);
  }

  setTls(listener: string, tls: ServerTls): void {
    this.#tls.set(listener, tls);
  }

  /** A snapshot: ask again after `update`, or when the overrides change. */
  topic(overrides: SettingTexts): TopicSettings {
    if (overrides.size === 0) return this.#topicDefaults;
    if (this.#lastTopic === undefined || !sameTexts(this.#lastTopic.overrides, overrides)) {
      this.#lastTopic = { overrides: new Map(overrides), settings: resolveTopic(this.#topicDefaults, overrides) };
    }
    return this.#lastTopic.settings;
  }

  /** Whether anybody has given the broker setting a value. */
  isSet(setting: keyof BrokerSettings): boolean {
    return isSet(this.#layers, setting);
  }

  update(clusterDefaults: SettingTexts, thisBroker: SettingTexts): void {
    this.#layers = { ...this.#layers, clusterDefaults, thisBroker };
    this.#broker = resolveBroker(this.#layers);
    this.#byListener.clear();
    this.#describedDefaults = undefined;
    this.#lastTopic = undefined;
    this.#topicDefaults = resolveTopicDefaults(this.#layers);
  }

  checkTopic(
    overrides: ReadonlyMap<string, string | null>,
    { isInternal = false, wasTiered = false } = {},
  ): Refusal | undefined {
    const hasStore = Boolean(this.#broker["remote.log.storage.url"]);
    return checkTopic(this.#topicDefaults, overrides, { hasStore, isInternal, wasTiered });
  }

  /** The overrides must have passed `checkTopic`. */
  describeTopic(overrides: SettingTexts): Description[] {
    return describeTopic((this.#describedDefaults ??= describeTopicDefaults(this.#layers)), overrides);
  }
}

function sameTexts(a: SettingTexts, b: SettingTexts): boolean {
  if (a.size !== b.size) return false;
  for (const name of a.keys()) if (a.get(name) !== b.get(name)) return false;
  return true;
}
