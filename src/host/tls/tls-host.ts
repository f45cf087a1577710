import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { Duplex } from "node:stream";
import { MIB } from "../../base/bytes.ts";
import { messageOf, systemCode, TlsError } from "../../base/errors.ts";
import type { OpenTlsAccess, ServerTls, TlsHost } from "../../base/tls.ts";
import { clientContext, reasonOf, serverContext } from "./context.ts";
import { answer, call, refusalOf, verifiedPrincipal } from "./handshake.ts";

const MAX_STORE_BYTES = 4 * MIB;

export const tlsHost: TlsHost = {
  readStore,
  check(tls) {
    serverContext(tls);
    clientContext(tls.access);
  },
  rehearse,
};

export async function readStore(path: string): Promise<Buffer> {
  try {
    const facts = await stat(path);
    if (!facts.isFile()) throw new Error("it is not a file");
    if (facts.size > MAX_STORE_BYTES) throw new Error(`it is larger than ${MAX_STORE_BYTES / MIB} MiB`);
    return await readFile(path);
  } catch (cause) {
    const reason = systemCode(cause) === "ENOENT" ? "there is no such file" : messageOf(cause);
    throw new TlsError(`${path} cannot be read (${reason})`, { cause });
  }
}

/** A handshake in memory. */
async function rehearse(caller: OpenTlsAccess, called: ServerTls): Promise<void> {
  const near: Duplex = endOfLine(() => far);
  const far: Duplex = endOfLine(() => near);
  const server = answer(far, called);
  const client = call(near, { ...caller, verifyHostname: false }, "broker");
  const judge = new Promise<void>((resolve, reject) => {
    server.on("error", reject).once("secure", () => {
      try {
        verifiedPrincipal(server, called);
        resolve();
      } catch (error) {
        reject(error);
      }
    });
  });
  try {
    await Promise.all([once(client, "secureConnect"), judge]);
  } catch (cause) {
    throw refusalOf(cause, client) ?? new TlsError(reasonOf(cause), { cause });
  } finally {
    client.on("error", () => {}).destroy();
    server.destroy();
  }
}

function endOfLine(otherEnd: () => Duplex): Duplex {
  return new Duplex({
    read() {},
    write(chunk: Buffer, _, done) {
      setImmediate(() => otherEnd().push(chunk));
      done();
    },
    destroy(_, done) {
      setImmediate(() => otherEnd().push(null));
      done();
    },
  });
}
