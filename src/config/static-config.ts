import type { Address } from "../base/address.ts";
import type { BrokerSettings } from "./broker-settings.ts";
import type { SharedStoreSettings } from "./etcd-settings.ts";
import type { NamedAddress, SecurityProtocol } from "./listener-syntax.ts";
import type { SaslConfig } from "./sasl-config.ts";
import type { SettingTexts } from "./setting.ts";

/** A listener to bind. An empty host is every interface, and port 0 a free port. */
export interface ListenerConfig extends NamedAddress {
  readonly protocol: SecurityProtocol;
  /** An empty host stands for the address that the client reached, and port 0 for the port that was bound. */
  readonly advertised?: Address;
}

/** What a broker is started with. It has been checked, and never changes. */
export interface StaticConfig {
  /** The broker settings that were given, from whichever source won. */
  readonly given: SettingTexts;
  /** The values before any change made at run time. */
  readonly broker: BrokerSettings;
  /** Absolute paths, of which none lies within another. */
  readonly dataDirs: readonly string[];
  /** An absolute path, if `metadata.log.dir` is set. */
  readonly metadataDir: string | undefined;
  /** Undefined for a lone broker. */
  readonly sharedStore: SharedStoreSettings | undefined;
  readonly listeners: readonly ListenerConfig[];
  /** One of `listeners`. */
  readonly interBrokerListener: ListenerConfig;
  /** Undefined if the broker has nothing to do with SASL. */
  readonly sasl: SaslConfig | undefined;
  /** Sentences for the operator about settings that were given and will not do what they say. */
  readonly notices: readonly string[];
}
