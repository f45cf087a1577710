import { once } from "node:events";
import { createReadStream } from "node:fs";
import type { IncomingMessage } from "node:http";
import type { ConnectionOptions } from "node:tls";
import { MIB } from "../base/bytes.ts";
import type { TlsAccess } from "../base/tls.ts";
import type { ReadUrl, UrlRequest } from "../base/web.ts";

const MAX_DOCUMENT_BYTES = MIB;

export const readUrl: ReadUrl = async (text, request) => {
  const url = new URL(text);
  const signal = AbortSignal.timeout(request.timeoutMs);
  try {
    if (url.protocol === "file:") return { status: 200, text: await textOf(createReadStream(url, { signal })) };
    const response = await send(url, request, signal);
    return { status: response.statusCode!, text: await textOf(response) };
  } catch (error) {
    throw signal.aborted ? new Error(`no answer in ${request.timeoutMs} ms`) : error;
  }
};

async function send(url: URL, { headers, body, tls }: UrlRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const trust = tls && (await trustOptions(tls));
  const sent = request(url, { method: body === undefined ? "GET" : "POST", headers, signal, agent: false, ...trust });
  // A failure after the headers reaches the response too.
  sent.on("error", () => {}).end(body);
  return ((await once(sent, "response")) as [IncomingMessage])[0];
}

async function trustOptions(
  access: TlsAccess,
): Promise<Pick<ConnectionOptions, "secureContext" | "checkServerIdentity">> {
  const [{ openAccess }, { clientContext }] = await Promise.all([import("./tls/dial.ts"), import("./tls/context.ts")]);
  const secureContext = clientContext(await openAccess(access));
  return access.verifyHostname === false ? { secureContext, checkServerIdentity: () => undefined } : { secureContext };
}

async function textOf(stream: AsyncIterable<Buffer>): Promise<string> {
  const chunks = [];
  let sizeBytes = 0;
  for await (const chunk of stream) {
    sizeBytes += chunk.length;
    if (sizeBytes > MAX_DOCUMENT_BYTES) throw new Error(`it is larger than ${MAX_DOCUMENT_BYTES} bytes`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
