// What the listeners' security means for the HTTP port.
import { isLoopback, usesSasl, usesTls } from "../config/listener-syntax.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { ListenerConfig } from "../config/static-config.ts";

function asksForCertificate(config: LiveConfig, { name }: ListenerConfig): boolean {
  return (config.tlsOf(name)?.clientAuth ?? "none") !== "none";
}

export function asksForLogin(config: LiveConfig): boolean {
  return config.listeners.some((listener) => usesSasl(listener.protocol) || asksForCertificate(config, listener));
}

/** Whose TLS the port speaks: the first by which somebody can log in, and one for clients before the one between brokers. */
export function tlsListenerOf(config: LiveConfig): ListenerConfig | undefined {
  const { listeners, interBrokerListener } = config;
  const needsCertificate = asksForLogin(config) && !listeners.some(({ protocol }) => usesSasl(protocol));
  const fit = listeners.filter((each) =>
    needsCertificate ? asksForCertificate(config, each) : usesTls(each.protocol),
  );
  const isApart = interBrokerListener.name !== listeners[0]!.name;
  return fit.find(({ name }) => !isApart || name !== interBrokerListener.name) ?? fit[0];
}

export function servesConsole(config: LiveConfig): boolean {
  return asksForLogin(config) || isLoopback(config.broker["http.host"]);
}
