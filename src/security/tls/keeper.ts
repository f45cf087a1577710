import { isDeepStrictEqual } from "node:util";
import type { Timer } from "../../base/clock.ts";
import { messageOf, TlsError } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import type { ServerTls } from "../../base/tls.ts";
import { prefixed } from "../../config/listener-settings.ts";
import { usesTls } from "../../config/listener-syntax.ts";
import type { LiveConfig } from "../../config/live-config.ts";
import type { SettingTexts } from "../../config/setting.ts";
import type { ListenerConfig } from "../../config/static-config.ts";
import { alteredSettings, cannotStart, loadAtStart, readSource, serverTlsFrom, type TlsSource } from "./server-tls.ts";
import { openStoresJob } from "./stores.ts";
import { certificateOf, successionProblem, validityProblem } from "./certificate.ts";

/** The files are read and compared, which also sees a link that was turned to another file. */
const POLL_MS = 2000;
/** What was refused may become good as it is: a certificate's time can come. */
const RETRY_MS = 60_000;

interface Kept {
  readonly listener: ListenerConfig;
  source: TlsSource;
  refused?: { readonly source: TlsSource | undefined; readonly problem: string; readonly atMs: number };
}

/** Keeps each TLS listener's keys in the config up to date. What does not load leaves the last good ones in force. */
export class TlsKeeper {
  readonly #host: Host;
  readonly #config: LiveConfig;
  /** The listener on which other brokers call, if there can be any. */
  readonly #forPeers: ListenerConfig | undefined;
  readonly #kept: Kept[] = [];
  #idle: Promise<void> = Promise.resolve();
  #timer: Timer | undefined;

  /** Throws `StartError`. */
  static async start(host: Host, config: LiveConfig, isInCluster: boolean): Promise<TlsKeeper> {
    const keeper = new TlsKeeper(host, config, isInCluster ? config.interBrokerListener : undefined);
    for (const listener of config.listeners) if (usesTls(listener.protocol)) await keeper.#load(listener);
    keeper.#pollLater();
    return keeper;
  }

  private constructor(host: Host, config: LiveConfig, forPeers: ListenerConfig | undefined) {
    this.#host = host;
    this.#config = config;
    this.#forPeers = forPeers;
  }

  /** Why the listener could not be reloaded if this broker's run-time settings were these. */
  async problemWith(listenerName: string, thisBroker: SettingTexts): Promise<string | undefined> {
    const { listener } = this.#kept.find((kept) => kept.listener.name === listenerName)!;
    try {
      await this.#successor(listener, await readSource(this.#host, { ...this.#config.layers, thisBroker }, listener));
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Takes up whatever has changed, in settings or files, and what was refused over `retryMs` ago. It never rejects. */
  refresh(retryMs = 0): Promise<void> {
    return (this.#idle = this.#idle.then(async () => {
      for (const kept of this.#kept) await this.#reload(kept, retryMs);
    }));
  }

  async close(): Promise<void> {
    this.#timer?.cancel();
    this.#timer = undefined;
    await this.#idle;
  }

  #pollLater(): void {
    this.#timer = this.#host.clock.after(POLL_MS, () => {
      void this.refresh(RETRY_MS).then(() => this.#timer && this.#pollLater());
    });
  }

  async #load(listener: ListenerConfig): Promise<void> {
    const { clock, logger } = this.#host;
    const { layers } = this.#config;
    const { source, tls } = await loadAtStart(this.#host, layers, listener);
    const warn = (problem: string): void => logger.warn(`On the listener ${listener.name}, ${problem}.`);
    await this.#rehearse(listener, tls, tls).catch((cause: unknown) => {
      // Only a running broker can be told to drop such a setting.
      if (alteredSettings(layers, listener).length === 0) throw cannotStart(listener, cause);
      warn(messageOf(cause));
    });
    const problem = validityProblem(certificateOf(tls), clock.nowMs());
    if (problem !== undefined) warn(problem);
    if (tls.clientAuth !== "none" && tls.access.ca === undefined) {
      warn("there is no trust store, so any public authority can vouch for a client");
    }
    if (tls.clientAuth === "none" && this.#config.forListener(listener.name)["ssl.client.auth"] !== "none") {
      warn(`which has SASL, clients show no certificate unless ${prefixed(listener.name, "ssl.client.auth")} is set`);
    }
    this.#config.setTls(listener.name, tls);
    this.#kept.push({ listener, source });
  }

  async #reload(kept: Kept, retryMs: number): Promise<void> {
    const { clock, logger } = this.#host;
    const { listener, refused } = kept;
    let source: TlsSource | undefined;
    try {
      source = await readSource(this.#host, this.#config.layers, listener);
      if (refused && clock.elapsedMs() < refused.atMs + retryMs && isDeepStrictEqual(source, refused.source)) return;
      kept.refused = undefined;
      if (isDeepStrictEqual(source, kept.source)) return;
      const tls = await this.#successor(listener, source);
      this.#config.setTls(listener.name, tls);
      kept.source = source;
      logger.info(
        `The listener ${listener.name} has reloaded TLS; its certificate lasts until ${certificateOf(tls).validTo}.`,
      );
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== refused?.problem)
        logger.error(`The listener ${listener.name} keeps its old TLS keys: ${problem}.`);
      kept.refused = { source, problem, atMs: clock.elapsedMs() };
    }
  }

  async #successor(listener: ListenerConfig, source: TlsSource): Promise<ServerTls> {
    const host = this.#host;
    const next = await serverTlsFrom(host, source, await host.jobs.run(openStoresJob, source.files));
    const old = this.#config.tlsOf(listener.name)!;
    const settings = this.#config.forListener(listener.name);
    const problem = successionProblem(certificateOf(old), certificateOf(next), settings, host.clock.nowMs());
    if (problem !== undefined) throw new TlsError(problem);
    await this.#rehearse(listener, next, next);
    // The other brokers are still as this one was, unless that had stopped working.
    const [before] = await Promise.allSettled([this.#rehearse(listener, old, old)]);
    if (before.status === "fulfilled") {
      await this.#rehearse(listener, old, next);
      await this.#rehearse(listener, next, old);
    }
    return next;
  }

  async #rehearse(listener: ListenerConfig, caller: ServerTls, called: ServerTls): Promise<void> {
    if (listener !== this.#forPeers) return;
    const tlsHost = await this.#host.openTls!();
    await tlsHost.rehearse(caller.access, called).catch((cause: unknown) => {
      throw new TlsError(`brokers could not connect to each other (${messageOf(cause)})`, { cause });
    });
  }
}
