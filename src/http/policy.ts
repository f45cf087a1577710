// What the listeners' security means for the HTTP port.
import { isLoopback, usesSasl } from "../config/listener-syntax.ts";
import type { LiveConfig } from "../config/live-config.ts";

export function asksForLogin(config: LiveConfig): boolean {
  return config.listeners.some(
    ({ name, protocol }) => usesSasl(protocol) || (config.tlsOf(name)?.clientAuth ?? "none") !== "none",
  );
}

export function servesConsole(config: LiveConfig): boolean {
  return asksForLogin(config) || isLoopback(config.broker["http.host"]);
}
