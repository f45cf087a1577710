import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../base/bytes.ts";
import { messageOf, systemCode } from "../../base/errors.ts";
import { type ObjectFault, ObjectStoreError } from "../../base/object-store.ts";
import { TLS_FAULT } from "../tls-fault.ts";
import type { Landing } from "./landing.ts";
import type { Patience, Transport } from "./transport.ts";
import { parseXml, type XmlNode } from "./xml.ts";

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken: string | undefined;
}

export interface CredentialSource {
  current(): Promise<Credentials>;
  /** The service has turned these down. */
  discard(credentials: Credentials): void;
}

export interface Call {
  /** For messages. */
  readonly what: string;
  readonly method: "GET" | "HEAD" | "PUT" | "POST" | "DELETE";
  readonly url: string;
  readonly headers?: Record<string, string>;
  /** The signature covers it through a `content-md5` header, or else through its SHA-256. */
  readonly body?: Buffer;
  readonly landing?: Landing;
  /** Time that the reply may need beyond the usual. */
  readonly extraMs?: number;
  readonly signer: CredentialSource | undefined;
  /** Something in the body that no message may repeat. */
  readonly secret?: string;
  readonly signal: AbortSignal;
}

export interface Persistence extends Patience {
  readonly attempts: number;
  /** The longest first pause. It doubles with each attempt, and is five times as long after throttling. */
  readonly backoffMs: number;
}

/** The slowest transfer that is waited for. */
export const MIN_BYTES_PER_MS = 32;
const MAX_BACKOFF_MS = 20_000;
const MAX_TEXT_BYTES = 16 * MIB;
const MAX_SKEW_MS = 4 * 60_000;

const THROTTLED = /^(SlowDown|Throttling|RequestLimitExceeded|TooManyRequests)/;
const PASSING =
  /^(InternalError|ServiceUnavailable|RequestTimeout|OperationAborted|IncompleteBody|BadDigest|XAmzContent(SHA256|Checksum)Mismatch|IDPCommunicationError)$/;
const STALE = /^(ExpiredToken|TokenRefreshRequired|InvalidToken|InvalidAccessKeyId|SignatureDoesNotMatch)$/;

/** The service's own answer, as opposed to a failure to reach it. */
export class ServiceError extends ObjectStoreError {
  readonly code: string;
  readonly status: number;

  constructor(status: number, code: string, message: string) {
    super(faultOf(status, code), message);
    this.code = code;
    this.status = status;
  }
}

function faultOf(status: number, code: string): ObjectFault {
  if (code === "NoSuchKey") return "missing";
  const passes = (status >= 500 && status !== 501) || status === 408 || status === 429;
  return passes || THROTTLED.test(code) || PASSING.test(code) ? "unavailable" : "refused";
}

export function errorOf(status: number, xml: XmlNode | undefined): ServiceError {
  const code = xml?.get("Code") ?? `HTTP ${status}`;
  return new ServiceError(status, code, [code, xml?.get("Message")].filter(Boolean).join(": "));
}

/** Signs calls to S3 or STS, and tries them again as their documentation advises. */
export class Service {
  readonly #name: "s3" | "sts";
  readonly #region: string;
  readonly #transport: Transport;
  readonly #persistence: Persistence;
  readonly #signingKeys = new WeakMap<Credentials, Map<string, ArrayBuffer>>();
  /** How far the service's clock is ahead of ours. */
  #skewMs = 0;

  constructor(name: "s3" | "sts", region: string, transport: Transport, persistence: Persistence) {
    this.#name = name;
    this.#region = region;
    this.#transport = transport;
    this.#persistence = persistence;
  }

  /** `take` gets a reply of status 2xx. If it throws anything but a lasting `ObjectStoreError`, the call is repeated. */
  async call<T>(call: Call, take: (reply: IncomingMessage) => Promise<T>): Promise<T> {
    const { signal, signer, body } = call;
    const { attempts, backoffMs, stallMs } = this.#persistence;
    const deadlineMs = 2 * stallMs + (body?.length ?? 0) / MIN_BYTES_PER_MS + (call.extraMs ?? 0);
    // Any number of calls may share a signal.
    setMaxListeners(Infinity, signal);
    for (let attempt = 1, mayMend = true; ; attempt++) {
      signal.throwIfAborted();
      const credentials = signer && (await orAborted(signer.current(), signal));
      const skewMs = this.#skewMs;
      try {
        const headers = await this.#sign(call, credentials);
        return await this.#transport.send({ ...call, body, headers, deadlineMs }, async (reply) => {
          if (reply.statusCode! >= 300) throw await this.#refusal(reply);
          return take(reply);
        });
      } catch (cause) {
        signal.throwIfAborted();
        const error = explain(call, cause, credentials);
        const code = error instanceof ServiceError ? error.code : "";
        const isStale = credentials !== undefined && STALE.test(code);
        if (isStale) signer!.discard(credentials);
        if (mayMend && (isStale || this.#skewMs !== skewMs)) {
          mayMend = false;
          continue;
        }
        if (error.fault !== "unavailable" || attempt >= attempts) throw error;
        const isThrottled = THROTTLED.test(code) || (error instanceof ServiceError && error.status === 429);
        const longestMs = Math.min(MAX_BACKOFF_MS, backoffMs * (isThrottled ? 5 : 1) * 2 ** (attempt - 1));
        await sleep(Math.random() * longestMs, undefined, { signal }).catch(() => {});
      }
    }
  }

  xml(call: Call, root: string): Promise<XmlNode> {
    return this.call(call, (reply) => expectXml(reply, root));
  }

  async #sign(call: Call, credentials: Credentials | undefined): Promise<Record<string, string>> {
    if (credentials === undefined) return { ...call.headers };
    const { AwsV4Signer } = await import("aws4fetch");
    if (!this.#signingKeys.has(credentials)) this.#signingKeys.set(credentials, new Map());
    const isHashed = call.headers?.["content-md5"] !== undefined;
    const payload = isHashed
      ? "UNSIGNED-PAYLOAD"
      : createHash("sha256")
          .update(call.body ?? "")
          .digest("hex");
    const { headers } = await new AwsV4Signer({
      ...credentials,
      method: call.method,
      url: call.url,
      headers: { ...call.headers, "x-amz-content-sha256": payload },
      service: this.#name,
      region: this.#region,
      cache: this.#signingKeys.get(credentials),
      datetime: new Date(Date.now() + this.#skewMs).toISOString().replace(/[:-]|\.\d+/g, ""),
    }).sign();
    return Object.fromEntries(headers);
  }

  async #refusal(reply: IncomingMessage): Promise<ServiceError> {
    const error = errorOf(reply.statusCode!, await readXml(reply));
    const skewMs = Date.parse(reply.headers.date ?? "") - Date.now();
    if (error.fault === "refused" && Math.abs(skewMs - this.#skewMs) > MAX_SKEW_MS) this.#skewMs = skewMs;
    const region = reply.headers["x-amz-bucket-region"];
    if (typeof region === "string" && region !== this.#region) error.message += ` (the bucket is in ${region})`;
    return error;
  }
}

export async function expectXml(reply: IncomingMessage, root: string): Promise<XmlNode> {
  const xml = await readSuccess(reply);
  if (xml?.name === root) return xml;
  throw new Error(`the reply is not a whole ${root}`);
}

/** A call that takes long sends its status first, and may still end in an error. */
export async function readSuccess(reply: IncomingMessage): Promise<XmlNode | undefined> {
  const xml = await readXml(reply);
  if (xml?.name === "Error") throw errorOf(reply.statusCode!, xml);
  return xml;
}

async function readXml(reply: IncomingMessage): Promise<XmlNode | undefined> {
  let text = "";
  for await (const piece of reply.setEncoding("utf8") as AsyncIterable<string>) {
    if ((text += piece).length > MAX_TEXT_BYTES) throw new Error("the reply is too long");
  }
  // Blanks keep such a call's connection alive, and can come before the XML declaration.
  return parseXml(text.trim());
}

/** It keeps no cause, and drops the secrets that a service may quote. */
function explain(call: Call, cause: unknown, credentials: Credentials | undefined): ObjectStoreError {
  const code = systemCode(cause);
  let reason = cause instanceof ObjectStoreError ? cause.message : (code ?? messageOf(cause));
  for (const secret of [call.secret, credentials?.secretAccessKey, credentials?.sessionToken]) {
    if (secret) reason = reason.replaceAll(secret, "[hidden]");
  }
  const message = `${call.what} failed at ${new URL(call.url).origin}: ${reason.replace(/\s+/g, " ").slice(0, 400)}`;
  if (cause instanceof ServiceError) return new ServiceError(cause.status, cause.code, message);
  if (cause instanceof ObjectStoreError) return new ObjectStoreError(cause.fault, message);
  return new ObjectStoreError(TLS_FAULT.test(code ?? "") ? "refused" : "unavailable", message);
}

function orAborted<T>(shared: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    void shared.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
