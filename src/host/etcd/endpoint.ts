import { readFileSync } from "node:fs";
import type { Agent, IncomingMessage, request } from "node:http";
import { messageOf, StartError, systemCode } from "../../base/errors.ts";
import { AccessError, type EtcdAccess, KeyValueError } from "../../base/key-value.ts";
import { TLS_FAULT } from "../tls-fault.ts";

/** gRPC's status codes, which the gateway passes on. */
export const Code = { NOT_FOUND: 5, FAILED_PRECONDITION: 9, OUT_OF_RANGE: 11 };

/** A member's own answer, as opposed to a failure to reach it. */
export class EtcdRefusal extends KeyValueError {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** A stream's error has another shape than a call's, and it changed in etcd 3.6. */
interface Reply {
  readonly code?: number;
  readonly message?: string;
  readonly error?: string | { readonly grpc_code?: number; readonly code?: number; readonly message?: string };
}

export interface Transport {
  readonly request: typeof request;
  readonly agent: Agent;
}

/** Node's modules are loaded here, as a bundle would load those imported above at every start. Throws `StartError`. */
export async function transportFor({ endpoints, caFile, certificateFile, keyFile }: EtcdAccess): Promise<Transport> {
  const pooling = { keepAlive: true, maxFreeSockets: 4 };
  if (endpoints[0]!.startsWith("http:")) {
    const http = await import("node:http");
    return { request: http.request, agent: new http.Agent(pooling) };
  }
  const [https, { createSecureContext }] = await Promise.all([import("node:https"), import("node:tls")]);
  try {
    const [ca, cert, key] = [caFile, certificateFile, keyFile].map((path) => (path ? readFileSync(path) : undefined));
    const secureContext = createSecureContext({ ca, cert, key });
    return { request: https.request, agent: new https.Agent({ ...pooling, secureContext }) };
  } catch (cause) {
    throw new StartError("INVALID_CONFIG", `Cannot use the files that etcd.ssl.* name: ${messageOf(cause)}.`, {
      cause,
    });
  }
}

/** One member's JSON gateway. */
export class Endpoint {
  readonly url: string;
  readonly #transport: Transport;

  constructor(url: string, transport: Transport) {
    this.url = url;
    this.#transport = transport;
  }

  /** Yields each message of the reply: one for a call, and a line each for a stream. Throws `KeyValueError`. */
  async *post(path: string, body: string, token: string | undefined, signal: AbortSignal): AsyncGenerator {
    try {
      const response = await this.#send(path, body, token, signal);
      let line = "";
      for await (const text of response.setEncoding("utf8") as AsyncIterable<string>) {
        const [rest, ...begun] = text.split("\n");
        line += rest!;
        for (const next of begun) {
          yield this.#parse(line, response.statusCode!);
          line = next;
        }
      }
      if (line !== "") yield this.#parse(line, response.statusCode!);
    } catch (cause) {
      if (cause instanceof KeyValueError) throw cause;
      const code = systemCode(cause) ?? messageOf(cause);
      if (TLS_FAULT.test(code)) throw new AccessError(`TLS with ${this.url} failed (${code})`, { cause });
      throw new KeyValueError(`${this.url} cannot be reached (${code})`, { cause });
    }
  }

  close(): void {
    this.#transport.agent.destroy();
  }

  #send(path: string, body: string, token: string | undefined, signal: AbortSignal): Promise<IncomingMessage> {
    // A member that has no leader then refuses at once, and ends its streams.
    const headers = { "grpc-metadata-hasleader": "true", ...(token === undefined ? {} : { authorization: token }) };
    return new Promise((resolve, reject) => {
      this.#transport
        .request(`${this.url}/v3/${path}`, { method: "POST", agent: this.#transport.agent, headers, signal }, resolve)
        .on("error", reject)
        .end(body);
    });
  }

  #parse(line: string, status: number): unknown {
    if (!line.startsWith("{")) {
      const message = `${this.url} does not answer as etcd's JSON gateway (HTTP ${status}: ${line.slice(0, 200)})`;
      throw status >= 400 && status < 500 ? new AccessError(message) : new KeyValueError(message);
    }
    const reply = JSON.parse(line) as Reply;
    if (status === 200 && reply.error === undefined) return reply;
    const fault: Reply & { grpc_code?: number } = typeof reply.error === "object" ? reply.error : reply;
    throw new EtcdRefusal(fault.grpc_code ?? fault.code ?? 0, `${this.url} says "${fault.message}"`);
  }
}
