import { once } from "node:events";
import type net from "node:net";
import { isDeepStrictEqual } from "node:util";
import { systemCode } from "../../base/errors.ts";
import type { Receiver, Socket } from "../../base/network.ts";
import type { OpenTlsAccess, TlsAccess } from "../../base/tls.ts";
import { openStores, readStoreFiles, type StoreFiles } from "../../security/tls/stores.ts";
import { clientContext } from "./context.ts";
import { call, refusalOf } from "./handshake.ts";
import { TlsSocket } from "./socket.ts";
import { readStore } from "./tls-host.ts";

const opened = new WeakMap<TlsAccess, { files: StoreFiles; open: OpenTlsAccess }>();

type Handshaker = (
  wire: net.Socket,
  host: string,
  signal: AbortSignal,
  accept: (socket: Socket) => Receiver,
) => Promise<void>;

/** Reads the stores, so that their faults show before any connection is made. Throws `TlsError`. */
export async function handshakerFor(access: TlsAccess): Promise<Handshaker> {
  const open = await openAccess(access);
  return (wire, host, signal, accept) => secure(wire, open, host, signal, accept);
}

/** Follows the files as they change. While they are being replaced, the last that opened are used. */
export async function openAccess(access: TlsAccess): Promise<OpenTlsAccess> {
  try {
    const files = await readStoreFiles(access, readStore);
    if (!isDeepStrictEqual(files, opened.get(access)?.files)) {
      const open = openStores(files);
      clientContext(open);
      opened.set(access, { files, open });
    }
  } catch (error) {
    if (!opened.has(access)) throw error;
  }
  return opened.get(access)!.open;
}

/** Makes the handshake on a connected socket, and then calls `accept`. */
async function secure(
  wire: net.Socket,
  access: OpenTlsAccess,
  host: string,
  signal: AbortSignal,
  accept: (socket: Socket) => Receiver,
): Promise<void> {
  const stream = call(wire, access, host);
  try {
    await once(stream, "secureConnect", { signal });
  } catch (cause) {
    stream.on("error", () => {}).destroy();
    // A broker that is stopping or full does the same, so this is no `TlsError`.
    if (systemCode(cause) === "ECONNRESET") {
      const doubt = wire.bytesRead === 0 ? "does this port speak TLS?" : "does it trust our certificate?";
      throw new Error(`it closed the connection at the TLS handshake; ${doubt}`, { cause });
    }
    throw refusalOf(cause, stream) ?? cause;
  }
  const socket = new TlsSocket(wire, accept);
  // In TLS 1.3 the broker judges our certificate after our side of the handshake is done.
  stream.on("error", (error) => (socket.failure ??= refusalOf(error, stream)));
  socket.open(stream);
}
