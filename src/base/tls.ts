/** A PKCS#12 or PEM file. */
export interface TlsStore {
  readonly path: string;
  readonly password?: string;
}

/** What one side of a TLS connection shows, and whom it trusts. */
export interface TlsAccess {
  /** The authorities to trust, as PEM. With neither this nor `trustStore`, Node's own. */
  readonly ca?: string | Uint8Array | readonly (string | Uint8Array)[];
  readonly trustStore?: TlsStore;
  /** Our certificate chain, as PEM. */
  readonly cert?: string | Uint8Array;
  /** Its key, as PEM. */
  readonly key?: string | Uint8Array;
  /** In place of `cert` and `key`. */
  readonly keyStore?: TlsStore;
  /** For an encrypted PEM key. */
  readonly passphrase?: string;
  /** "TLSv1.2", "TLSv1.3" or, by default, both. */
  readonly protocols?: readonly string[];
  /** Under their standard names, such as "TLS_AES_256_GCM_SHA384". */
  readonly cipherSuites?: readonly string[];
  /** Whether a broker's certificate must name its host. True by default. */
  readonly verifyHostname?: boolean;
}

/** With its stores read and checked: plain PEM, and the key's own certificate first. */
export interface OpenTlsAccess extends Omit<TlsAccess, "keyStore" | "trustStore" | "passphrase"> {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** A listener's TLS. A reload makes a new one. */
export interface ServerTls {
  /** Its keys, and the terms on which it calls other brokers. */
  readonly access: OpenTlsAccess;
  /** Those that it accepts. */
  readonly protocols: readonly string[];
  readonly clientAuth: "required" | "requested" | "none";
  /** For a verified certificate, in DER. Throws `TlsError` if no rule maps its subject. */
  principalOf(certificate: Uint8Array): string;
}

/** What a broker with a TLS listener needs of its host. Every failure is a `TlsError`. */
export interface TlsHost {
  readStore(path: string): Promise<Buffer>;
  /** Checks that the TLS library takes it. */
  check(tls: ServerTls): void;
  /** Checks that a broker with `caller` would be let in by one with `called`, whatever its host name. */
  rehearse(caller: OpenTlsAccess, called: ServerTls): Promise<void>;
}
