import type { BrokerSettings } from "./broker-settings.ts";
import { formatListener, type NamedAddress, parseListener, parseProtocolMap } from "./listener-syntax.ts";
import type { ListenerConfig } from "./static-config.ts";

type Refuse = (setting: keyof BrokerSettings, problem: string) => never;

const WILDCARDS = new Set(["0.0.0.0", "::"]);

function parseAll(texts: readonly string[] | null): NamedAddress[] {
  return (texts ?? []).map((text) => parseListener(text)!);
}

function clientListeners(broker: BrokerSettings, setting: "listeners" | "advertised.listeners"): NamedAddress[] {
  const forControllers = new Set(broker["controller.listener.names"]?.map((name) => name.toUpperCase()));
  return parseAll(broker[setting]).filter(({ name }) => !forControllers.has(name));
}

/**
 * The listener settings with the first client listener moved to another port. Its advertised port moves too, unless
 * the two differed, which means that something maps one to the other.
 */
export function withPort(broker: BrokerSettings, port: number): Map<string, string> {
  const [first] = clientListeners(broker, "listeners");
  const moved = new Map<string, string>();
  for (const setting of ["listeners", "advertised.listeners"] as const) {
    if (first === undefined || broker[setting] === null) continue;
    const listeners = parseAll(broker[setting]).map((listener) =>
      listener.name === first.name && listener.port === first.port ? { ...listener, port } : listener,
    );
    moved.set(setting, listeners.map(formatListener).join(","));
  }
  return moved;
}

/** The listeners to bind, once the settings about them are found to agree. */
export function listenersToBind(broker: BrokerSettings, refuse: Refuse): ListenerConfig[] {
  const bound = clientListeners(broker, "listeners");
  const advertised = clientListeners(broker, "advertised.listeners");
  if (bound.length === 0) refuse("listeners", "listeners has no entry for clients, so there is nothing to serve.");

  for (const [setting, listeners] of [
    ["listeners", bound],
    ["advertised.listeners", advertised],
  ] as const) {
    const twice = listeners.find(({ name }, index) => listeners.findIndex((other) => other.name === name) < index);
    if (twice !== undefined) refuse(setting, `${setting} has two entries named ${twice.name}.`);
  }

  const protocols = parseProtocolMap(broker["listener.security.protocol.map"])!;
  for (const listener of bound) {
    const protocol = protocols.get(listener.name);
    const subject = `the listener ${formatListener(listener)}`;
    if (protocol === undefined) {
      refuse(
        "listeners",
        `${subject} has no protocol; add ${listener.name}:PLAINTEXT, or the one that you mean, to listener.security.protocol.map.`,
      );
    }
  }

  for (const address of advertised) {
    const subject = `advertised.listeners has ${formatListener(address)}`;
    if (!bound.some(({ name }) => name === address.name)) {
      refuse("advertised.listeners", `${subject}, but listeners has no entry named ${address.name}.`);
    }
    if (WILDCARDS.has(address.host)) refuse("advertised.listeners", `${subject}, which no client can connect to.`);
  }

  return bound.map((named) => {
    const listener = { ...named, protocol: protocols.get(named.name)! };
    const address = advertised.find(({ name }) => name === listener.name);
    return address === undefined ? listener : { ...listener, advertised: { host: address.host, port: address.port } };
  });
}

export function interBrokerListenerOf(
  broker: BrokerSettings,
  listeners: readonly ListenerConfig[],
  refuse: Refuse,
): ListenerConfig {
  const named = (wanted: string): ListenerConfig | undefined => listeners.find(({ name }) => name === wanted);
  const [byName, byProtocol] = ["inter.broker.listener.name", "security.inter.broker.protocol"] as const;
  const setting = broker[byName] ? byName : byProtocol;
  const name = broker[setting]?.toUpperCase();
  const first = listeners[0]!;
  if (name === undefined) return first.protocol === "PLAINTEXT" ? first : (named("PLAINTEXT") ?? first);
  const listener = named(name) ?? refuse(setting, `${setting} is ${name}, but no listener has that name.`);
  const protocol = broker[byProtocol];
  if (protocol !== null && protocol !== listener.protocol) {
    refuse(byProtocol, `${byProtocol} is ${protocol}, but the listener ${name} speaks ${listener.protocol}.`);
  }
  return listener;
}
