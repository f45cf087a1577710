// What a listener's own certificate must be.
import { X509Certificate } from "node:crypto";
import type { ServerTls } from "../../base/tls.ts";
import type { TlsSettings } from "../../config/tls-settings.ts";
import { subjectOf } from "./subject.ts";

export function certificateOf({ access }: ServerTls): X509Certificate {
  return new X509Certificate(access.cert!);
}

export function validityProblem({ validFrom, validTo }: X509Certificate, nowMs: number): string | undefined {
  if (nowMs > Date.parse(validTo)) return `the certificate expired on ${validTo}`;
  return nowMs < Date.parse(validFrom) ? `the certificate is not valid until ${validFrom}` : undefined;
}

/** Whether clients that check names will take it for that host. Null stands for whichever address they reached. */
export function namesHost(certificate: X509Certificate, host: string | null): boolean {
  if (host === null) return namesIn(certificate).some((name) => name.startsWith("IP Address:"));
  try {
    return certificate.checkIP(host) !== undefined;
  } catch {
    // It is no address.
    return certificate.checkHost(host) !== undefined;
  }
}

/** Why it cannot take the place of one that clients already rely on. */
export function successionProblem(
  old: X509Certificate,
  next: X509Certificate,
  settings: TlsSettings,
  nowMs: number,
): string | undefined {
  if (next.raw.equals(old.raw)) return undefined;
  const [oldSubject, nextSubject] = [subjectOf(old.raw), subjectOf(next.raw)];
  if (oldSubject !== nextSubject && !settings["ssl.allow.dn.changes"]) {
    return `the subject would change from ${oldSubject} to ${nextSubject}, and ssl.allow.dn.changes is false`;
  }
  const nextNames = new Set(namesIn(next));
  const lost = namesIn(old).filter((name) => !nextNames.has(name));
  if (lost.length > 0 && !settings["ssl.allow.san.changes"]) {
    return `the new certificate lacks ${lost.join(", ")}, and ssl.allow.san.changes is false`;
  }
  return validityProblem(next, nowMs);
}

/** Node escapes any comma within a name. */
function namesIn({ subjectAltName }: X509Certificate): string[] {
  return subjectAltName?.split(", ") ?? [];
}
