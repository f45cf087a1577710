import { messageOf, StartError, TlsError } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import type { OpenTlsAccess, ServerTls } from "../../base/tls.ts";
import type { Layers } from "../../config/layers.ts";
import { listenerValue, prefixed, settingsForListener } from "../../config/listener-settings.ts";
import type { ListenerConfig } from "../../config/static-config.ts";
import { tlsAccessOf } from "../../config/tls-access.ts";
import { spokenProtocols } from "../../config/tls-settings.ts";
import { mapSubject, parseMappingRules } from "./mapping-rules.ts";
import { openStores, readStoreFiles, type StoreFiles } from "./stores.ts";
import { subjectOf } from "./subject.ts";

/** All that a listener's TLS is made from. While this stays equal, there is nothing to reload. */
export interface TlsSource extends Pick<ServerTls, "protocols" | "clientAuth"> {
  readonly files: StoreFiles;
  /** Undefined where SASL names the principal. */
  readonly mappingRules: string | undefined;
}

/** Throws `TlsError`. */
export async function readSource(host: Host, layers: Layers, { name, protocol }: ListenerConfig): Promise<TlsSource> {
  const settings = settingsForListener(layers, name);
  const tlsHost = await host.openTls!();
  // KIP-684: with SASL, only a setting under the listener's own prefix asks for certificates.
  const clientAuth = protocol === "SSL" ? settings["ssl.client.auth"] : listenerValue(layers, name, "ssl.client.auth");
  return {
    files: await readStoreFiles(tlsAccessOf(settings), (path) => tlsHost.readStore(path)),
    protocols: spokenProtocols(settings),
    clientAuth: clientAuth ?? "none",
    mappingRules: protocol === "SSL" ? settings["ssl.principal.mapping.rules"] : undefined,
  };
}

/** `access` is what the source's files hold. Throws `TlsError`. */
export async function serverTlsFrom(host: Host, source: TlsSource, access: OpenTlsAccess): Promise<ServerTls> {
  if (access.key === undefined) {
    throw new TlsError("it has no key; set ssl.keystore.location, or ssl.keystore.key and its certificate chain");
  }
  const rules = parseMappingRules(source.mappingRules ?? "DEFAULT")!;
  const tls: ServerTls = {
    access,
    protocols: source.protocols,
    clientAuth: source.clientAuth,
    principalOf(certificate) {
      const subject = subjectOf(certificate);
      const principal = mapSubject(rules, subject);
      if (principal !== undefined) return principal;
      throw new TlsError(`no rule in ssl.principal.mapping.rules is for ${JSON.stringify(subject)}`);
    },
  };
  (await host.openTls!()).check(tls);
  return tls;
}

/** A listener's TLS at a start. Throws `StartError`. */
export async function loadAtStart(
  host: Host,
  layers: Layers,
  listener: ListenerConfig,
): Promise<{ source: TlsSource; tls: ServerTls }> {
  try {
    const source = await readSource(host, layers, listener);
    return { source, tls: await serverTlsFrom(host, source, openStores(source.files)) };
  } catch (cause) {
    throw cannotStart(listener, cause, alteredSettings(layers, listener));
  }
}

/** The names of the listener's TLS settings that were stored at run time. */
export function alteredSettings({ thisBroker }: Layers, { name }: ListenerConfig): string[] {
  return [...thisBroker.keys()].filter((setting) => setting.startsWith(prefixed(name, "ssl.")));
}

export function cannotStart({ name }: ListenerConfig, cause: unknown, altered: readonly string[] = []): StartError {
  const hint =
    altered.length === 0
      ? ""
      : ` What was stored at run time for ${altered.join(", ")} wins over the file, and only a running broker can drop it.`;
  return new StartError("INVALID_CONFIG", `The listener ${name} cannot use TLS: ${messageOf(cause)}.${hint}`, {
    cause,
  });
}
