import type { Api } from "../protocol/api.ts";
import type { RequestHeader } from "../protocol/framing.ts";
import type { Exchange, Origin } from "./exchange.ts";
import type { Tab } from "./throttler.ts";

interface ExchangeOwner {
  readonly origin: Origin;
  readonly isClosed: boolean;
  sendSoon(): void;
  hangUp(reason: string): void;
}

/** A request's place in its connection's order of replies. */
export class OpenExchange implements Exchange<object> {
  readonly api: Api;
  readonly version: number;
  readonly correlationId: number;
  readonly clientId: string | null;
  readonly requestBytes: number;
  onAbandon: (() => void) | undefined = undefined;
  onFollowUp: (() => void) | undefined = undefined;
  startedAtMs = 0;
  isEnded = false;
  response: object | undefined = undefined;
  /** Set where the request counts against quotas. */
  tab: Tab | undefined = undefined;
  readonly #owner: ExchangeOwner;

  constructor(owner: ExchangeOwner, api: Api, header: RequestHeader, requestBytes: number) {
    this.#owner = owner;
    this.api = api;
    this.version = header.version;
    this.correlationId = header.correlationId;
    this.clientId = header.clientId;
    this.requestBytes = requestBytes;
  }

  get origin(): Origin {
    return this.#owner.origin;
  }

  get abandoned(): boolean {
    return this.#owner.isClosed;
  }

  respond(response: object): void {
    this.response = response;
    this.skipReply();
  }

  skipReply(): void {
    this.isEnded = true;
    this.#owner.sendSoon();
  }

  hangUp(reason: string): void {
    this.skipReply();
    this.#owner.hangUp(reason);
  }

  followUp(): void {
    const { onFollowUp } = this;
    this.onFollowUp = undefined;
    if (!this.isEnded) onFollowUp?.();
  }

  abandon(): void {
    const { onAbandon } = this;
    this.onAbandon = undefined;
    if (!this.isEnded) onAbandon?.();
  }
}
