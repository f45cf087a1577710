import { NO_BYTES } from "../../base/bytes.ts";
import { delay, type Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import type { Api, RequestOf, ResponseOf } from "../../protocol/api.ts";
import { Errors } from "../../protocol/errors.ts";
import { ApiVersions } from "../../protocol/messages/api-versions.ts";
import { SaslAuthenticate } from "../../protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../../protocol/messages/sasl-handshake.ts";
import type { Exchange, Route } from "../../transport/exchange.ts";
import type { Gate, Passage } from "../../transport/gate.ts";
import type { Identity } from "./identity.ts";
import type { Examine, Refused, Step, Verifier } from "./verifier.ts";

/** A century. Java counts a session in nanoseconds, which a much longer one would overflow. */
const MAX_SESSION_MS = 100 * 365 * 86_400_000;

export interface Offer {
  readonly verifier: Verifier;
  /** 0 sets no limit. */
  readonly maxSessionMs: number;
}

/** What the connections of one listener share. */
export interface GateRules {
  /** By mechanism. */
  readonly offers: ReadonlyMap<string, Offer>;
  readonly maxUnauthenticatedBytes: number;
  readonly timeoutMs: number;
  readonly failureDelayMs: number;
}

interface Exchanging {
  readonly name: "exchanging";
  readonly mechanism: string;
  readonly isBare: boolean;
  examine: Examine;
  isRefused?: boolean;
}

/** Only "open" lets ordinary requests through, and nothing leads out of "shut". */
type State = { readonly name: "new" | "shut" } | Exchanging | { readonly name: "open"; readonly endsAtMs: number };

type Answer = Omit<ResponseOf<typeof SaslAuthenticate>, "error"> & { readonly failure?: string };

/** One connection's way through SASL (KIP-43, KIP-152), and through it again before its session ends (KIP-368). */
export class SaslGate implements Gate {
  readonly #host: Pick<Host, "clock" | "logger">;
  readonly #rules: GateRules;
  readonly #passage: Passage;
  #state: State = { name: "new" };
  /** What a later authentication must repeat. */
  #first: { readonly mechanism: string; readonly principal: string } | undefined;
  #deadline: Timer | undefined;

  constructor(host: Pick<Host, "clock" | "logger">, rules: GateRules, passage: Passage) {
    this.#host = host;
    this.#rules = rules;
    this.#passage = passage;
    passage.origin.isAuthenticated = false;
    this.#startDeadline();
  }

  get maxUnauthenticatedBytes(): number {
    return this.#rules.maxUnauthenticatedBytes;
  }

  get expectsBareToken(): boolean {
    return this.#state.name === "exchanging" && this.#state.isBare;
  }

  admit(route: Route): Route | string {
    const state = this.#state;
    const { api } = route;
    if (api === SaslHandshake && (state.name === "new" || state.name === "open")) {
      return routeOf(SaslHandshake, ({ mechanism }, exchange) => this.#shakeHands(mechanism, exchange));
    }
    if (state.name === "open") {
      const isInTime = state.endsAtMs === Infinity || this.#host.clock.elapsedMs() < state.endsAtMs;
      return isInTime ? route : "its session has expired, and it did not authenticate again";
    }
    if (api === ApiVersions && state.name === "new") return route;
    if (api === SaslAuthenticate && state.name === "exchanging") {
      return routeOf(SaslAuthenticate, ({ authBytes }, exchange) => this.#authenticate(state, authBytes, exchange));
    }
    return `it sent ${api.name} before it had authenticated`;
  }

  async takeBareToken(token: Buffer): Promise<void> {
    const answer = await this.#answer(this.#state as Exchanging, token);
    if (answer.failure === undefined) this.#passage.sendBareToken(answer.authBytes);
    else this.#passage.hangUp(answer.failure);
  }

  closed(): void {
    this.#deadline?.cancel();
  }

  async #shakeHands(mechanism: string, exchange: Exchange<ResponseOf<typeof SaslHandshake>>): Promise<void> {
    const mechanisms = [...this.#rules.offers.keys()];
    const offer = this.#rules.offers.get(mechanism);
    const isAgain = this.#first !== undefined;
    if (offer === undefined || (isAgain && exchange.version === 0)) {
      this.#state = { name: "shut" };
      this.#passage.countLogin(false);
      await this.#delay();
      exchange.respond({ error: offer ? Errors.ILLEGAL_SASL_STATE : Errors.UNSUPPORTED_SASL_MECHANISM, mechanisms });
      return this.#passage.hangUp(
        offer
          ? "it tried to authenticate again with SaslHandshake version 0"
          : `it asked for a SASL mechanism other than ${mechanisms.join(", ")}`,
      );
    }
    const isSwitch = isAgain && mechanism !== this.#first!.mechanism;
    const examine = isSwitch ? () => cannotChange("mechanism") : offer.verifier.examine;
    this.#state = { name: "exchanging", mechanism, isBare: exchange.version === 0, examine };
    if (isAgain && !exchange.abandoned) this.#startDeadline();
    exchange.respond({ mechanisms });
  }

  async #authenticate(
    state: Exchanging,
    token: Buffer,
    exchange: Exchange<ResponseOf<typeof SaslAuthenticate>>,
  ): Promise<void> {
    const answer = await this.#answer(state, token);
    if (answer.failure === undefined) return exchange.respond(answer);
    // With no verdict there is no reply: clients try again after a closed connection, and give up after a refusal.
    if (answer.errorMessage) exchange.respond({ ...answer, error: Errors.SASL_AUTHENTICATION_FAILED });
    exchange.hangUp(answer.failure);
  }

  async #answer(state: Exchanging, token: Buffer): Promise<Answer> {
    const { mechanism } = state;
    let step: Step;
    try {
      step = await state.examine(token);
    } catch (error) {
      this.#state = { name: "shut" };
      return { authBytes: NO_BYTES, failure: `its ${mechanism} credentials cannot be checked: ${messageOf(error)}` };
    }
    if (step.kind === "challenge") {
      state.examine = step.next;
      return { authBytes: step.token };
    }
    if (step.kind === "refused") return this.#refuse(state, step);
    const isOther = this.#first !== undefined && this.#first.principal !== step.identity.principal;
    if (isOther) return this.#refuse(state, cannotChange("principal"));
    return { authBytes: step.token, sessionLifetimeMs: this.#open(mechanism, step.identity) };
  }

  async #refuse(state: Exchanging, { challenge, ...refusal }: Refused): Promise<Answer> {
    const failure = `it failed to authenticate by ${state.mechanism} (${refusal.reason})`;
    if (!state.isRefused) this.#passage.countLogin(false);
    state.isRefused = true;
    if (challenge === undefined) this.#state = { name: "shut" };
    else state.examine = () => refusal;
    await this.#delay();
    if (challenge === undefined) return { authBytes: NO_BYTES, errorMessage: refusal.message, failure };
    // Some clients leave at the challenge.
    this.#host.logger.info(`Refusing the client at ${this.#passage.origin.remoteHost}: ${refusal.reason}.`);
    return { authBytes: challenge };
  }

  /** Returns how long the session lasts, or 0 if it has no end. */
  #open(mechanism: string, { principal, expiresAtMs = Infinity }: Identity): number {
    const { clock } = this.#host;
    const limitMs = this.#rules.offers.get(mechanism)!.maxSessionMs || Infinity;
    const lifetimeMs = Math.max(1, Math.floor(Math.min(limitMs, expiresAtMs - clock.nowMs())));
    const hasEnd = lifetimeMs <= MAX_SESSION_MS;
    this.#deadline?.cancel();
    this.#passage.countLogin(true);
    this.#state = { name: "open", endsAtMs: hasEnd ? clock.elapsedMs() + lifetimeMs : Infinity };
    if (this.#first === undefined) {
      this.#first = { mechanism, principal };
      this.#passage.origin.principal = principal;
      this.#passage.origin.isAuthenticated = true;
    }
    return hasEnd ? lifetimeMs : 0;
  }

  #startDeadline(): void {
    const { timeoutMs } = this.#rules;
    this.#deadline = this.#host.clock.after(timeoutMs, () => {
      this.#passage.hangUp(`it did not authenticate in ${timeoutMs} ms`);
      // One that reads no replies would otherwise stay.
      this.#passage.close();
    });
  }

  #delay(): Promise<void> {
    return delay(this.#host.clock, this.#rules.failureDelayMs);
  }
}

function cannotChange(what: string): Refused {
  return {
    kind: "refused",
    reason: `it tried to change its ${what}`,
    message: `Authentication failed: a connection cannot change its ${what}.`,
  };
}

function routeOf<A extends Api>(
  api: A,
  start: (request: RequestOf<A>, exchange: Exchange<ResponseOf<A>>) => Promise<void>,
): Route {
  return { api, overlaps: false, unknownVersionResponse: undefined, start };
}
