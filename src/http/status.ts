import type { Services } from "../api/services.ts";
import type { Receiver, Socket } from "../base/network.ts";

/** A running broker, as seen from its own process. */
export interface Inside {
  readonly services: Services;
  /** Serves a socket as if it had come in on that listener, and had proved to be that principal. */
  attach(socket: Socket, listenerName: string, principal: string): Receiver;
}

/** What the HTTP routes may ask of the process. */
export interface Status {
  /** Whether Kafka clients are being served. */
  isReady(): boolean;
  /** How far recovery has come, while it runs. */
  recovery(): string | undefined;
  /** Undefined until the broker has started. */
  inside(): Inside | undefined;
}
