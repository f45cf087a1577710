import type { MaybePromise } from "../base/maybe-promise.ts";
import type { Api } from "../protocol/api.ts";

export const ANONYMOUS = "User:ANONYMOUS";

/** Where a connection came in, and from whom. */
export interface Origin {
  readonly listenerName: string;
  /** The address of ours that the client reached. */
  readonly localHost: string;
  /** This and the principal change when a broker acts for a user of its console. */
  remoteHost: string;
  /** `User:` and then the SASL user, the client certificate's name or `ANONYMOUS`. */
  principal: string;
  /** False on a SASL listener until the client has proved who it is. True on any other. */
  isAuthenticated: boolean;
}

/** What the limits on connections go by. */
export type Place = Pick<Origin, "listenerName" | "remoteHost">;

/** One request and its reply. Exactly one of `respond`, `skipReply` and `hangUp` ends it. */
export interface Exchange<Response> {
  readonly version: number;
  readonly clientId: string | null;
  readonly origin: Origin;
  /** Whether the connection has closed, so that no reply can arrive. */
  readonly abandoned: boolean;
  /** Called if the connection closes, or is about to, while the exchange is open. A long wait should then end. */
  onAbandon: (() => void) | undefined;
  /** Called, once, if another request arrives that must wait for this one's reply. */
  onFollowUp: (() => void) | undefined;
  respond(response: Response): void;
  skipReply(): void;
  /** Closes the connection once the earlier replies have gone. */
  hangUp(reason: string): void;
}

/** How the requests of one API are served. */
export interface Route {
  readonly api: Api;
  /** Whether a request may start while earlier ones of this kind await their replies. Any other is a barrier. */
  readonly overlaps: boolean;
  /** The reply, at version 0, to a version that we do not know. Without one, the connection closes. */
  readonly unknownVersionResponse: object | undefined;
  /** While a returned promise is pending, the request's bytes stay valid and later requests wait. */
  start(request: never, exchange: Exchange<object>): MaybePromise<void>;
}

/** By API key. */
export type Routes = readonly (Route | undefined)[];
