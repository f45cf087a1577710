// KIP-103: `listener.name.<listener>.` before a setting gives it a value for that listener alone.
import { BROKER_SETTINGS, type BrokerSetting, type BrokerSettings } from "./broker-settings.ts";
import { candidatesFor, type Layers, resolveBroker } from "./layers.ts";

const PREFIX = "listener.name.";

export interface ListenerSetting {
  /** In upper case. */
  readonly listener: string;
  readonly setting: string;
}

/** Undefined unless the name is a prefix and then a setting that takes that prefix. */
export function splitListenerSetting(name: string): ListenerSetting | undefined {
  if (!name.startsWith(PREFIX)) return undefined;
  const parts = name.slice(PREFIX.length).split(".");
  for (const prefixParts of [1, 2]) {
    const setting = parts.slice(prefixParts).join(".");
    const row = BROKER_SETTINGS.get(setting);
    if (row?.perMechanism || (row?.perListener && prefixParts === 1)) {
      return { listener: parts[0]!.toUpperCase(), setting };
    }
  }
  return undefined;
}

/** The row of a broker setting, whose name may have a listener's prefix. */
export function brokerRow(name: string): BrokerSetting | undefined {
  return BROKER_SETTINGS.get(splitListenerSetting(name)?.setting ?? name);
}

/** Prefixes are in lower case, though people write a listener's or a mechanism's name as it is elsewhere. */
export function withLowerPrefix(name: string): string {
  return splitListenerSetting(name) === undefined ? name : name.toLowerCase();
}

export function prefixed(listener: string, setting: string): string {
  return `${PREFIX}${listener.toLowerCase()}.${setting}`;
}

/** The value that is given under the listener's prefix, if any is. */
export function listenerValue<Name extends keyof BrokerSettings>(
  layers: Layers,
  listener: string,
  setting: Name,
  mechanism?: string,
): BrokerSettings[Name] | undefined {
  const name = prefixed(listener, mechanism === undefined ? setting : `${mechanism.toLowerCase()}.${setting}`);
  const [winner] = candidatesFor(layers, name);
  return winner && (BROKER_SETTINGS.get(setting)!.type.parse(winner.value) as BrokerSettings[Name]);
}

/** The broker's settings as they hold for one listener. The longest prefix wins, whichever layer has it. */
export function settingsForListener(layers: Layers, listener: string, mechanism?: string): BrokerSettings {
  const settings: Record<string, unknown> = { ...resolveBroker(layers) };
  for (const [name, { perListener, perMechanism }] of BROKER_SETTINGS) {
    if (!perListener && !perMechanism) continue;
    const setting = name as keyof BrokerSettings;
    const forMechanism = perMechanism ? listenerValue(layers, listener, setting, mechanism) : undefined;
    settings[name] = forMechanism ?? listenerValue(layers, listener, setting) ?? settings[name];
  }
  return settings as BrokerSettings;
}
