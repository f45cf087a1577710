// From our terms to Node's.
import { constants } from "node:crypto";
import tls from "node:tls";
import { messageOf, TlsError } from "../../base/errors.ts";
import { entryOf } from "../../base/maps.ts";
import type { OpenTlsAccess, ServerTls } from "../../base/tls.ts";
import { DEFAULT_CIPHER_SUITES, openSslName, protocolOf } from "../../security/tls/cipher-suites.ts";

const VERSIONS = ["TLSv1.2", "TLSv1.3"] as const;
/** A resumed session shows no certificate, so this is how long one can be used past its end. */
const SESSION_SECONDS = 300;

const contexts = new WeakMap<ServerTls | OpenTlsAccess, tls.SecureContext>();

export function serverOptions({ access, protocols, clientAuth }: ServerTls): tls.TlsOptions {
  return {
    ...contextOptions({ ...access, protocols }),
    honorCipherOrder: true,
    dhparam: "auto",
    sessionIdContext: "tailrace",
    sessionTimeout: SESSION_SECONDS,
    requestCert: clientAuth !== "none",
    rejectUnauthorized: clientAuth === "required",
  };
}

/** Throws `TlsError`. */
export function serverContext(serverTls: ServerTls): tls.SecureContext {
  return entryOf(contexts, serverTls, () => contextFrom(serverOptions(serverTls)));
}

/** Throws `TlsError`. */
export function clientContext(access: OpenTlsAccess): tls.SecureContext {
  return entryOf(contexts, access, () => contextFrom(contextOptions(access)));
}

/** Whom the client's certificate names, if it showed one that verifies and that a rule maps. For a `tls.Server`'s sockets. */
export function principalOf(socket: tls.TLSSocket, serverTls: ServerTls): string | undefined {
  const certificate = socket.authorized ? socket.getPeerX509Certificate() : undefined;
  try {
    return certificate && serverTls.principalOf(certificate.raw);
  } catch {
    return undefined;
  }
}

function contextOptions({ key, cert, ca, protocols, cipherSuites }: OpenTlsAccess): tls.SecureContextOptions {
  const suites = cipherSuites?.length ? cipherSuites : DEFAULT_CIPHER_SUITES;
  const unknown = suites.find((suite) => protocolOf(suite) === undefined);
  if (unknown !== undefined)
    throw new TlsError(`${unknown} is not the standard name of a cipher suite that is offered`);
  // As in Java, a version for which no suite is listed is not spoken.
  const versions = VERSIONS.filter(
    (version) => (protocols?.includes(version) ?? true) && suites.some((suite) => protocolOf(suite) === version),
  );
  if (versions.length === 0) throw new TlsError("no cipher suite is for an enabled version among TLSv1.2 and TLSv1.3");
  return {
    key,
    cert,
    ca,
    // As in Java, whatever is in a trust store is trusted, be it no root.
    allowPartialTrustChain: ca !== undefined,
    minVersion: versions[0],
    maxVersion: versions.at(-1),
    ciphers: suites.map(openSslName).join(":"),
    secureOptions: constants.SSL_OP_NO_RENEGOTIATION,
  };
}

function contextFrom(options: tls.SecureContextOptions): tls.SecureContext {
  try {
    return tls.createSecureContext(options);
  } catch (cause) {
    throw new TlsError(`OpenSSL refuses the key or a certificate (${reasonOf(cause)})`, { cause });
  }
}

/** OpenSSL's words for a failure, without its codes and source lines. */
export function reasonOf(error: unknown): string {
  const message = messageOf(error);
  return /:error:\w+:[^:]*:[^:]*:([^:]+)/.exec(`:${message}`)?.[1]?.trim() ?? message.trim();
}
