/** Where a connection came in. */
export interface Origin {
  readonly listenerName: string;
  /** The address of ours that the client reached. */
  readonly localHost: string;
  readonly remoteHost: string;
}

/** One request and its reply. */
export interface Exchange<Response> {
  readonly version: number;
  readonly clientId: string | null;
  readonly origin: Origin;
  respond(response: Response): void;
}
