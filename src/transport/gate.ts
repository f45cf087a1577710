import type { Origin, Route } from "./exchange.ts";

/** What a gate may do with its connection. */
export interface Passage {
  readonly origin: Origin;
  /** Sends a size and these bytes, with no header. */
  sendBareToken(token: Uint8Array): void;
  countLogin(isSuccess: boolean): void;
  hangUp(reason: string): void;
  close(): void;
}

/** Stands before the routes on a connection that must authenticate. Other connections have none. */
export interface Gate {
  /** The most that a frame may hold until the client has authenticated. */
  readonly maxUnauthenticatedBytes: number;
  /** Whether the next frame is a token with no header, as after SaslHandshake version 0. */
  readonly expectsBareToken: boolean;
  /** Later frames wait for the promise, which never rejects. */
  takeBareToken(token: Buffer): Promise<void>;
  /** How a request of that API is served now, or why the connection must close. */
  admit(route: Route): Route | string;
  closed(): void;
}

export type OpenGate = (passage: Passage) => Gate | undefined;
