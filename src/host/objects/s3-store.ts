import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { forEachLimited } from "../../base/concurrency.ts";
import { messageOf, StartError } from "../../base/errors.ts";
import {
  checkKey,
  type Listing,
  type ListRequest,
  MAX_PAGE_KEYS,
  type ObjectSource,
  type ObjectStore,
  ObjectStoreError,
  type UnfinishedUpload,
} from "../../base/object-store.ts";
import type { S3Location } from "../../base/object-store-url.ts";
import { AwsSettings } from "./aws-settings.ts";
import { Bucket, type BucketCall } from "./bucket.ts";
import type { Landing } from "./landing.ts";
import { planOf, RenewedCredentials } from "./credentials.ts";
import { contentMd5 } from "./digest.ts";
import { abortUpload, Upload } from "./s3-upload.ts";
import { errorOf, expectXml, MIN_BYTES_PER_MS, type Persistence, Service, ServiceError } from "./service.ts";
import { Transport } from "./transport.ts";
import { document, element, type XmlNode } from "./xml.ts";

const PERSISTENCE: Persistence = { attempts: 5, backoffMs: 200, connectMs: 5000, stallMs: 20_000 };
const SINGLE_DELETES_AT_ONCE = 8;

/** Throws `StartError`. */
export async function openS3(location: S3Location, env: NodeJS.ProcessEnv, usual = PERSISTENCE): Promise<ObjectStore> {
  try {
    const settings = await AwsSettings.read(location, env);
    const [region, bucketUrl] = [settings.region(), settings.bucketUrl()];
    if (!URL.canParse(bucketUrl)) throw new Error("addressing=virtual needs an endpoint with a name, not an address");
    planOf(settings);
    const attempts = Number(settings.value("max_attempts") ?? usual.attempts);
    if (!Number.isInteger(attempts) || attempts < 1) throw new Error("AWS_MAX_ATTEMPTS must be a whole number from 1");
    const persistence = { ...usual, attempts };
    const bundle = settings.value("ca_bundle");
    const transport = new Transport(persistence, bundle === undefined ? undefined : await readFile(bundle));
    const closed = new AbortController();
    const signer = new RenewedCredentials(settings, new Service("sts", region, transport, persistence), closed.signal);
    const bucket = new Bucket(location, bucketUrl, new Service("s3", region, transport, persistence), signer);
    return new S3Store(bucket, () => {
      closed.abort();
      transport.close();
    });
  } catch (error) {
    throw new StartError("INVALID_CONFIG", `Cannot use s3://${location.bucket}: ${messageOf(error)}.`);
  }
}

class S3Store implements ObjectStore {
  readonly close: () => void;
  readonly #bucket: Bucket;
  #deletesInBulk = true;

  constructor(bucket: Bucket, close: () => void) {
    this.#bucket = bucket;
    this.close = close;
  }

  put(key: string, sizeBytes: number, source: ObjectSource, signal: AbortSignal): Promise<void> {
    return new Upload(this.#bucket, key, signal).run(sizeBytes, source);
  }

  async get(key: string, position: number, into: Uint8Array, signal: AbortSignal): Promise<number> {
    const headers = { range: `bytes=${position}-${position + Math.max(1, into.length) - 1}` };
    const extraMs = into.length / MIN_BYTES_PER_MS;
    try {
      const landing = { into, sizeBytes: 0 };
      const call: BucketCall = { action: "GetObject", method: "GET", key, headers, landing, extraMs, signal };
      return await this.#bucket.call(call, (reply) => receive(reply, position, landing));
    } catch (error) {
      if (error instanceof ServiceError && error.status === 416) return 0;
      throw error;
    }
  }

  async list({ prefix, shallow, page, limit = MAX_PAGE_KEYS }: ListRequest, signal: AbortSignal): Promise<Listing> {
    const query = {
      "list-type": 2,
      "encoding-type": "url",
      prefix: this.#bucket.prefix + prefix,
      delimiter: shallow ? "/" : undefined,
      "continuation-token": page,
      "max-keys": limit,
    };
    return this.#bucket.call({ action: "ListObjectsV2", method: "GET", query, signal }, async (reply) => {
      const xml = await expectXml(reply, "ListBucketResult");
      const isEncoded = xml.get("EncodingType") === "url";
      const keyOf = (text: string): string =>
        (isEncoded ? decodeURIComponent(text.replaceAll("+", " ")) : text).slice(this.#bucket.prefix.length);
      const objects = xml.all("Contents").map((entry) => ({
        key: keyOf(required(entry, "Key")),
        sizeBytes: Number(required(entry, "Size")),
        modifiedMs: Date.parse(required(entry, "LastModified")),
      }));
      const next = xml.get("IsTruncated") === "true" ? required(xml, "NextContinuationToken") : undefined;
      if (next !== undefined && next === page) throw new Error("the listing does not advance");
      return {
        // Consoles show an empty folder by an object with such a key.
        objects: objects.filter(({ key }) => key !== "" && !key.endsWith("/")),
        folders: xml.all("CommonPrefixes").map((entry) => keyOf(required(entry, "Prefix"))),
        next,
      };
    });
  }

  async delete(keys: readonly string[], signal: AbortSignal): Promise<void> {
    keys.forEach(checkKey);
    for (let at = 0; at < keys.length; at += MAX_PAGE_KEYS) {
      const some = keys.slice(at, at + MAX_PAGE_KEYS);
      if (some.length > 1 && this.#deletesInBulk) {
        try {
          await this.#deleteInBulk(some, signal);
          continue;
        } catch (error) {
          if (!(error instanceof ServiceError && error.code === "NotImplemented")) throw error;
          this.#deletesInBulk = false;
        }
      }
      await forEachLimited(some, SINGLE_DELETES_AT_ONCE, async (key) => {
        await this.#bucket
          .headers({ action: "DeleteObject", method: "DELETE", key, signal })
          .catch((error: unknown) => {
            if (!(error instanceof ObjectStoreError && error.fault === "missing")) throw error;
          });
      });
    }
  }

  async unfinishedUploads(prefix: string, signal: AbortSignal): Promise<UnfinishedUpload[]> {
    const uploads = new Map<string, UnfinishedUpload>();
    for (let markers = {}; ;) {
      const query = { uploads: "", prefix: this.#bucket.prefix + prefix, ...markers };
      const call: BucketCall = { action: "ListMultipartUploads", method: "GET", query, signal };
      const xml = await this.#bucket.xml(call, "ListMultipartUploadsResult");
      const countBefore = uploads.size;
      for (const entry of xml.all("Upload")) {
        const [key = "", id = "", initiated = ""] = ["Key", "UploadId", "Initiated"].map((name) => entry.get(name));
        const startedMs = Date.parse(initiated) || undefined;
        uploads.set(id, { key: key.slice(this.#bucket.prefix.length), id, startedMs });
      }
      if (xml.get("IsTruncated") !== "true" || uploads.size === countBefore) return [...uploads.values()];
      markers = { "key-marker": xml.get("NextKeyMarker"), "upload-id-marker": xml.get("NextUploadIdMarker") };
    }
  }

  abortUpload({ key, id }: UnfinishedUpload, signal: AbortSignal): Promise<void> {
    return abortUpload(this.#bucket, key, id, signal);
  }

  /** The reply has status 200 even if no key was deleted. */
  async #deleteInBulk(keys: readonly string[], signal: AbortSignal): Promise<void> {
    const objects = keys.map((key) => `<Object>${element("Key", this.#bucket.prefix + key)}</Object>`);
    const body = document("Delete", element("Quiet", "true") + objects.join(""));
    const headers = await contentMd5(body);
    const call: BucketCall = { action: "DeleteObjects", method: "POST", query: { delete: "" }, headers, body, signal };
    return this.#bucket.call(call, async (reply) => {
      const errors = (await expectXml(reply, "DeleteResult")).all("Error").map((entry) => errorOf(200, entry));
      const error =
        errors.find(({ fault }) => fault === "unavailable") ?? errors.find(({ fault }) => fault === "refused");
      if (error !== undefined) throw error;
    });
  }
}

function required(xml: XmlNode, name: string): string {
  const text = xml.get(name);
  if (!text) throw new Error(`the reply lacks ${name}`);
  return text;
}

/** A server may answer a range that covers the whole object with status 200. */
async function receive(reply: IncomingMessage, position: number, { into, sizeBytes }: Landing): Promise<number> {
  const range = /^bytes (\d+)-(\d+)\/(\d+|\*)$/.exec(reply.headers["content-range"] ?? "")?.map(Number);
  const wholeBytes = reply.statusCode === 200 ? Number(reply.headers["content-length"]) : NaN;
  const [, start = 0, last = wholeBytes - 1, statedBytes] = range ?? [];
  // Where the object's length is not given, a range that ends early ends with the object.
  const totalBytes = statedBytes || last + 1;
  const wantedBytes = Math.max(0, Math.min(into.length, totalBytes - position));
  if (Number.isNaN(totalBytes) || (start !== position && wantedBytes > 0)) {
    throw new ObjectStoreError("refused", "the reply is not the range that was asked for");
  }
  let doneBytes = Math.min(sizeBytes, wantedBytes);
  await new Promise((resolve, reject) => {
    reply.on("end", resolve).on("error", reject);
    reply.on("data", (piece: Buffer) => {
      doneBytes += piece.copy(into, doneBytes, 0, wantedBytes - doneBytes);
      if (range === undefined && totalBytes > wantedBytes && doneBytes === wantedBytes) resolve(undefined);
    });
  });
  if (doneBytes < wantedBytes) throw new Error("the reply ended early");
  return doneBytes;
}
