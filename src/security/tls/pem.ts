import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { TlsError } from "../../base/errors.ts";

const BLOCK = /-----BEGIN ([A-Z\d ]+)-----([^]*?)-----(BEGIN|END) \1-----/g;

/** `source` names the text in messages. */
export function certificatesInPem(pem: string, source: string): X509Certificate[] {
  return blocksIn(pem, "CERTIFICATE", source).map((text, index) => {
    try {
      return new X509Certificate(text);
    } catch (cause) {
      throw new TlsError(`certificate ${index + 1} in ${source} is damaged`, { cause });
    }
  });
}

export function keysInPem(pem: string, passphrase: string | undefined, source: string): KeyObject[] {
  return blocksIn(pem, "PRIVATE KEY", source).map((text) => {
    try {
      return createPrivateKey({ key: text, passphrase: passphrase ?? "" });
    } catch (cause) {
      if (!text.includes("ENCRYPTED")) throw new TlsError(`the key in ${source} is damaged`, { cause });
      const problem =
        passphrase === undefined
          ? "is encrypted, and no password is given for it (ssl.key.password)"
          : "cannot be decrypted: the password is wrong, or the cipher is one that OpenSSL has retired, which `openssl pkcs8 -topk8 -provider legacy -provider default` replaces";
      throw new TlsError(`the key in ${source} ${problem}`, { cause });
    }
  });
}

function blocksIn(pem: string, kind: string, source: string): string[] {
  const matches = [...pem.matchAll(BLOCK)].filter(([, , , end]) => end === "END");
  if (matches.length !== pem.split("-----BEGIN ").length - 1) {
    throw new TlsError(`${source} has a BEGIN line without its END line; is it cut short?`);
  }
  return matches
    .filter(([, label]) => label!.endsWith(kind))
    .map(([, label, body]) => `-----BEGIN ${label}-----\n${relined(body!)}\n-----END ${label}-----\n`);
}

/** A setting's PEM comes on one line, with blanks, `\n` or nothing where its lines ended. */
function relined(body: string): string {
  const [, headers = "", base64] = /^(Proc-Type:.*DEK-Info:\s*[\w-]+,\w+)?(.*)$/s.exec(
    body.replaceAll(/\\[rn]/g, "\n").trim(),
  )!;
  const lines = base64!.replaceAll(/\s/g, "").replaceAll(/.{64}(?=.)/g, "$&\n");
  return headers === "" ? lines : `${headers.replace(/\s*DEK-Info/, "\nDEK-Info")}\n\n${lines}`;
}
