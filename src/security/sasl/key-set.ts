import type { JSONWebKeySet, JWTVerifyGetKey } from "jose";
import { delay } from "../../base/clock.ts";
import { GroupedTask } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import type { TlsAccess } from "../../base/tls.ts";
import { placeOf } from "../../base/web.ts";

export interface KeySetSettings {
  readonly url: string;
  readonly tls: TlsAccess | undefined;
  readonly refreshMs: number;
  readonly retryBackoffMs: number;
  readonly maxRetryBackoffMs: number;
}

export type KeySetHost = Pick<Host, "clock" | "logger" | "readUrl">;

const READ_TIMEOUT_MS = 5000;
/** Anybody can name a key that we lack, and must not be able to flood the identity provider that way. */
const MIN_READ_GAP_MS = 1000;

/** An identity provider's public keys. They are read again when they are old, or when a token names a new one. */
export class KeySet {
  readonly #host: KeySetHost;
  readonly #settings: KeySetSettings;
  readonly #reads = new GroupedTask(() => this.#readOrKeep());
  #keys: JWTVerifyGetKey | undefined;
  #readAtMs = -Infinity;
  #failures = 0;
  #retryAtMs = -Infinity;

  constructor(host: KeySetHost, settings: KeySetSettings) {
    this.#host = host;
    this.#settings = settings;
  }

  /** Throws if they have never been read. While the provider is away, the last ones stay in use. */
  async current(): Promise<JWTVerifyGetKey> {
    if (this.#host.clock.elapsedMs() - this.#readAtMs >= this.#settings.refreshMs) {
      const read = this.#reads.busy ? this.#reads.idle() : this.#reads.run();
      if (this.#failures === 0 || this.#keys === undefined) await read;
    }
    if (this.#keys === undefined) throw new Error(`the keys at ${placeOf(this.#settings.url)} cannot be read`);
    return this.#keys;
  }

  /** The keys from a read that began after this call, unless the provider is away. */
  async renewed(): Promise<JWTVerifyGetKey> {
    await this.#reads.run();
    return this.current();
  }

  /** Throws why they cannot be read. */
  async read(): Promise<void> {
    const { url, tls } = this.#settings;
    const { status, text } = await this.#host.readUrl(url, { tls, timeoutMs: READ_TIMEOUT_MS });
    if (status !== 200) throw new Error(`the answer has status ${status}`);
    const { createLocalJWKSet } = await import("jose");
    try {
      this.#keys = createLocalJWKSet(JSON.parse(text) as JSONWebKeySet);
    } catch {
      throw new Error("it is not a JSON Web Key Set");
    }
    this.#readAtMs = this.#host.clock.elapsedMs();
    this.#failures = 0;
  }

  async #readOrKeep(): Promise<void> {
    const { clock, logger } = this.#host;
    const { url, retryBackoffMs, maxRetryBackoffMs } = this.#settings;
    if (clock.elapsedMs() < this.#retryAtMs) return;
    const earlyMs = this.#readAtMs + MIN_READ_GAP_MS - clock.elapsedMs();
    if (earlyMs > 0) await delay(clock, earlyMs);
    try {
      await this.read();
    } catch (error) {
      const backoffMs = retryBackoffMs * 2 ** Math.min(this.#failures++, 32);
      this.#retryAtMs = clock.elapsedMs() + Math.min(maxRetryBackoffMs, backoffMs);
      logger.warn(`The keys at ${placeOf(url)} cannot be read: ${messageOf(error)}.`);
    }
  }
}
