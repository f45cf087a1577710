// The two sides of a handshake, over any stream.
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import tls from "node:tls";
import { TlsError } from "../../base/errors.ts";
import type { OpenTlsAccess, ServerTls } from "../../base/tls.ts";
import { clientContext, reasonOf, serverContext } from "./context.ts";
import { certificateFault } from "./internals.ts";

/** The stream emits `secure`, after which `verifiedPrincipal` must be asked before anything is read. */
export function answer(wire: Duplex, serverTls: ServerTls): tls.TLSSocket {
  return new tls.TLSSocket(wire, {
    isServer: true,
    secureContext: serverContext(serverTls),
    requestCert: serverTls.clientAuth !== "none",
    rejectUnauthorized: serverTls.clientAuth === "required",
  });
}

/** Undefined for a client that may go without a certificate, and does. Throws `TlsError` for one that must be turned away. */
export function verifiedPrincipal(stream: tls.TLSSocket, serverTls: ServerTls): string | undefined {
  const certificate = stream.getPeerX509Certificate();
  if (certificate === undefined) {
    if (serverTls.clientAuth === "required") throw new TlsError("it showed no certificate");
    return undefined;
  }
  const fault = certificateFault(stream);
  if (fault !== null) throw new TlsError(`the client's certificate is not trusted: ${fault.message}`);
  return serverTls.principalOf(certificate.raw);
}

/** The stream emits `secureConnect` once the other side is verified. */
export function call(wire: Duplex, access: OpenTlsAccess, host: string): tls.TLSSocket {
  return tls.connect({
    socket: wire,
    host,
    servername: isIP(host) === 0 ? host : undefined,
    secureContext: clientContext(access),
    rejectUnauthorized: true,
    checkServerIdentity: access.verifyHostname === false ? () => undefined : checkName,
  });
}

function checkName(host: string, certificate: tls.PeerCertificate): TlsError | undefined {
  const cause = tls.checkServerIdentity(host, certificate);
  const names = certificate.subjectaltname ?? `CN=${String(certificate.subject?.CN)}`;
  return cause && new TlsError(`its certificate is for ${names}, and not for ${host}`, { cause });
}

/** Whether the other side's bytes were no TLS record at all. */
export function isNotTls(error: unknown): boolean {
  return /wrong version number|packet length too long|unknown protocol|https? (proxy )?request/.test(reasonOf(error));
}

/** A caller's failure in plain words. Undefined for a fault of the network, which may pass. */
export function refusalOf(error: unknown, stream: tls.TLSSocket): TlsError | undefined {
  if (error instanceof TlsError) return error;
  if (isNotTls(error)) return new TlsError("it does not speak TLS on this port", { cause: error });
  const problem = problemOf(reasonOf(error), Boolean(stream.authorizationError));
  return problem === undefined ? undefined : new TlsError(problem, { cause: error });
}

function problemOf(reason: string, isUnverified: boolean): string | undefined {
  if (isUnverified) return `its certificate is not trusted: ${reason}`;
  if (/alert certificate required/.test(reason)) return "it requires a client certificate";
  if (/alert (bad certificate|unknown ca|certificate)/.test(reason)) return `it refused our certificate: ${reason}`;
  if (/alert protocol version/.test(reason)) return "it speaks none of our versions of TLS";
  if (/alert handshake failure/.test(reason))
    return "it has none of our cipher suites, or requires a client certificate";
  return undefined;
}
