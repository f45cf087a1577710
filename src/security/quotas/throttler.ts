import { INT32_MAX } from "../../base/bytes.ts";
import type { Clock } from "../../base/clock.ts";
import { prefixed } from "../../config/listener-settings.ts";
import type { LiveConfig } from "../../config/live-config.ts";
import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import { Errors } from "../../protocol/errors.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import { SaslAuthenticate } from "../../protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../../protocol/messages/sasl-handshake.ts";
import { QuotaKey } from "../../protocol/quotas.ts";
import type { Origin, Place } from "../../transport/exchange.ts";
import type { Mute } from "../../transport/mute.ts";
import type { Throttler, Throttled, Tab } from "../../transport/throttler.ts";
import { type Account, Accounts } from "./accounts.ts";
import type { Limit, Quotas } from "./book.ts";

/** A connection that is not read may have closed unseen, so no wait is longer than this. The debt stays. */
const MAX_THROTTLE_MS = 3_600_000;
/** `request_percentage` is in hundredths of one thread's time. */
const PERCENT_SECONDS_PER_MS = 0.1;
const CREATION_RATE = "max.connection.creation.rate";

export interface ThrottlerWorld {
  readonly clock: Clock;
  readonly config: Pick<LiveConfig, "broker" | "listenerValue">;
  readonly quotas: Quotas;
  isFromBroker(request: object, exchange: Throttled): boolean;
}

/** Holds clients to the quotas in the cluster's metadata. */
export class QuotaThrottler implements Throttler {
  /** How often each quota has held a client up, and for how long in all. */
  readonly throttled = byKey(() => ({ count: 0, totalMs: 0 }));
  readonly #world: ThrottlerWorld;
  readonly #accounts = byKey(() => new Accounts());
  /** The connections that have had to wait for their fetch quota. */
  readonly #patient = new WeakSet<Origin>();

  constructor(world: ThrottlerWorld) {
    this.#world = world;
  }

  get isActive(): boolean {
    return this.#world.quotas.limitsClients;
  }

  /** One that any rate turns away counts against none, so an address past its own takes nothing from the others. */
  countConnection({ listenerName, remoteHost }: Place, isProtected: boolean): string | undefined {
    const { config, quotas } = this.#world;
    const ofAddress = quotas.limitForAddress(QuotaKey.CONNECTIONS, remoteHost);
    const ofListener = creationLimit(
      prefixed(listenerName, CREATION_RATE),
      config.listenerValue(listenerName, CREATION_RATE),
    );
    const ofBroker = creationLimit(CREATION_RATE, config.broker[CREATION_RATE]);
    const limits = (isProtected ? [ofListener] : [ofAddress, ofListener, ofBroker]).filter((it) => it !== undefined);
    const reached = limits.find((limit) => this.#account(QuotaKey.CONNECTIONS, limit).balance < 1);
    if (reached === undefined) for (const limit of limits) this.#account(QuotaKey.CONNECTIONS, limit).spend(1);
    if (reached === undefined || reached !== ofAddress) return reached?.account;
    this.throttled[QuotaKey.CONNECTIONS].count++;
    return QuotaKey.CONNECTIONS;
  }

  open(request: object, exchange: Throttled, mute: Mute): Tab | undefined {
    const { api, origin, clientId } = exchange;
    const isLogin = !origin.isAuthenticated || api === SaslHandshake || api === SaslAuthenticate;
    if (isLogin || this.#world.isFromBroker(request, exchange)) return undefined;
    const user = origin.principal.slice(origin.principal.indexOf(":") + 1);
    const limitOn = (key: QuotaKey): Limit | undefined => this.#world.quotas.limitFor(key, user, clientId ?? "");
    let throttleMs = 0;
    const charge = (key: QuotaKey, limit: Limit | undefined, amount: number): number => {
      const waitMs = limit === undefined ? 0 : this.#spend(key, limit, amount);
      if (waitMs === 0) return 0;
      mute.keepFor(waitMs);
      throttleMs = Math.max(throttleMs, waitMs);
      this.throttled[key].count++;
      this.throttled[key].totalMs += waitMs;
      return waitMs;
    };

    const timeLimit = limitOn(QuotaKey.REQUEST_TIME);
    const fetchLimit = api === Fetch ? limitOn(QuotaKey.FETCH) : undefined;
    if (api === Produce) charge(QuotaKey.PRODUCE, limitOn(QuotaKey.PRODUCE), exchange.requestBytes);
    return {
      earlyResponse: fetchLimit && this.#narrowFetch(request as RequestOf<typeof Fetch>, fetchLimit, origin),
      started: (timeMs) => void charge(QuotaKey.REQUEST_TIME, timeLimit, timeMs * PERCENT_SECONDS_PER_MS),
      close: (response) => {
        const sizeBytes = fetchLimit === undefined ? 0 : recordBytesOf(response as ResponseOf<typeof Fetch>);
        if (charge(QuotaKey.FETCH, fetchLimit, sizeBytes) > 0) this.#patient.add(origin);
        return throttleMs === 0 ? response : { ...response, throttleMs };
      },
      encoded: (timeMs) => {
        if (timeLimit !== undefined) this.#spend(QuotaKey.REQUEST_TIME, timeLimit, timeMs * PERCENT_SECONDS_PER_MS);
      },
    };
  }

  get #windowMs(): number {
    return this.#world.config.broker["quota.window.size.seconds"] * 1000;
  }

  /** As in Kafka, a client that has been quiet may use the share of all the windows but one at once. */
  get #burstMs(): number {
    return Math.max(1, this.#world.config.broker["quota.window.num"] - 1) * this.#windowMs;
  }

  #account(key: QuotaKey, limit: Limit): Account {
    const account = this.#accounts[key].get(limit.account);
    account.settle(this.#world.clock.elapsedMs(), limit.value, this.#burstMs);
    return account;
  }

  /** Returns how long the client must wait. For request time that is one window at most, so that heartbeats get through. */
  #spend(key: QuotaKey, limit: Limit, amount: number): number {
    const isTime = key === QuotaKey.REQUEST_TIME;
    const account = this.#account(key, limit);
    account.spend(amount, isTime ? this.#burstMs : Infinity);
    return Math.round(Math.min(account.owedMs, isTime ? this.#windowMs : Infinity, MAX_THROTTLE_MS));
  }

  /**
   * A fetch may overdraw by one window, which keeps waits short. A connection that has not yet waited gets nothing
   * from an account in debt, or a client would gain by connecting again.
   */
  #narrowFetch(request: RequestOf<typeof Fetch>, limit: Limit, origin: Origin): ResponseOf<typeof Fetch> | undefined {
    const { balance, owedMs } = this.#account(QuotaKey.FETCH, limit);
    if (owedMs >= 1 && !this.#patient.has(origin)) {
      return { error: request.sessionEpoch > 0 ? Errors.FETCH_SESSION_ID_NOT_FOUND : Errors.NONE, responses: [] };
    }
    const allowedBytes = Math.max(0, balance) + (limit.value * this.#windowMs) / 1000;
    request.maxBytes = Math.min(request.maxBytes, Math.ceil(allowedBytes));
    return undefined;
  }
}

/** Its account goes by the setting's name. As in Kafka, one connection a second gets in however low the rate. */
function creationLimit(setting: string, rate = INT32_MAX): Limit | undefined {
  return rate === INT32_MAX ? undefined : { value: Math.max(1, rate), account: setting };
}

function byKey<T>(make: () => T): Record<QuotaKey, T> {
  return Object.fromEntries(Object.values(QuotaKey).map((key) => [key, make()])) as Record<QuotaKey, T>;
}

function recordBytesOf({ responses }: ResponseOf<typeof Fetch>): number {
  let sizeBytes = 0;
  for (const { partitions } of responses) for (const { records } of partitions) sizeBytes += records?.length ?? 0;
  return sizeBytes;
}
