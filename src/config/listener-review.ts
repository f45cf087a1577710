import type { BrokerSettings } from "./broker-settings.ts";
import { parseProtocolMap, usesTls } from "./listener-syntax.ts";
import { type Assignment, invalidConfig } from "./sources.ts";
import type { ListenerConfig } from "./static-config.ts";
import { TLS_TABLE } from "./tls-settings.ts";

/** Notices about TLS settings that no listener uses. Throws `StartError` at a security setting for a misspelt listener. */
export function reviewListenerSettings(
  assignments: Iterable<Assignment>,
  broker: BrokerSettings,
  listeners: readonly ListenerConfig[],
): string[] {
  const known = new Set([
    ...parseProtocolMap(broker["listener.security.protocol.map"])!.keys(),
    ...(broker["controller.listener.names"] ?? []).map((name) => name.toUpperCase()),
  ]);
  const withTls = listeners.filter(({ protocol }) => usesTls(protocol)).map(({ name }) => name);
  const idle: string[] = [];
  for (const { name, origin } of assignments) {
    const [, prefix, setting = name] = /^listener\.name\.([^.]+)\.(.+)$/.exec(name) ?? [];
    const listener = prefix?.toUpperCase();
    if (listener !== undefined && !known.has(listener) && /(^|\.)(ssl|sasl)\./.test(setting)) {
      const hint = /^[A-Z_]+$/.test(origin) ? " In a variable, write __ for an underscore, and ___ for a dash." : "";
      throw invalidConfig(origin, `${name} is for a listener named ${listener}, and there is none.${hint}`);
    }
    const isUsed = listener === undefined ? withTls.length > 0 : withTls.includes(listener);
    if (Object.hasOwn(TLS_TABLE, setting) && !isUsed) idle.push(name);
  }
  return idle.length === 0 ? [] : [`No TLS listener uses these settings, so they have no effect: ${idle.join(", ")}.`];
}
