// A loopback HTTP server whose answers a test scripts, and an S3 store that talks to it.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { parseStoreUrl, type S3Location } from "../../src/base/object-store-url.ts";
import { openS3 } from "../../src/host/objects/s3-store.ts";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  port: number;
}

export type Answer = (response: ServerResponse, request: Seen) => unknown;

export const KEYS = { AWS_ACCESS_KEY_ID: "the-id", AWS_SECRET_ACCESS_KEY: "hunter2-secret" };

export const reply =
  (status: number, body = "", headers = {}): Answer =>
  (response) =>
    response.writeHead(status, { "content-length": Buffer.byteLength(body), ...headers }).end(body);

export const failure = (status: number, code: string, headers = {}, message = "No.") =>
  reply(status, `<?xml version="1.0"?>\n<Error><Code>${code}</Code><Message>${message}</Message></Error>`, headers);

export const hangUp: Answer = (response) => response.destroy();

/** The last answer is repeated. */
export async function mockServer(...answers: Answer[]) {
  const seen: Seen[] = [];
  const server = createServer((request, response) => {
    const take = async (body: Buffer) => {
      const { method = "", url = "", headers, socket } = request;
      const answer = answers[seen.length] ?? answers.at(-1)!;
      seen.push({ method, url, headers, body, port: socket.remotePort! });
      await answer(response, seen.at(-1)!);
    };
    buffer(request).then(take, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** It sees none of the user's own AWS settings, and hardly pauses between attempts. */
export async function openQuickly(url: string, env: NodeJS.ProcessEnv, stallMs = 30_000) {
  const persistence = { attempts: 3, backoffMs: 1, connectMs: 30_000, stallMs };
  const store = await openS3(parseStoreUrl(url) as S3Location, { HOME: "/nonexistent", ...env }, persistence);
  onTestFinished(() => store.close());
  return store;
}

export async function mockS3(answers: Answer[], env: NodeJS.ProcessEnv = KEYS, stallMs?: number) {
  const { seen, endpoint } = await mockServer(...answers);
  return { seen, store: await openQuickly(`s3://bucket/pre?endpoint=${endpoint}`, env, stallMs) };
}
