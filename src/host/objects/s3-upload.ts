import { randomUUID } from "node:crypto";
import { MIB } from "../../base/bytes.ts";
import { Slots } from "../../base/concurrency.ts";
import { type ObjectSource, ObjectStoreError } from "../../base/object-store.ts";
import type { Bucket, BucketCall } from "./bucket.ts";
import { contentMd5 } from "./digest.ts";
import { readSuccess, ServiceError } from "./service.ts";
import { document, element } from "./xml.ts";

const PART_BYTES = 8 * MIB;
const MAX_PARTS = 10_000;
const PARTS_AT_ONCE = 3;
const COMPLETE_WITHIN_MS = 10 * 60_000;
const ABORT_WITHIN_MS = 5000;
/** Tells which upload made an object. */
const MARK_HEADER = "x-amz-meta-upload";

/** One put. The server checks each part against its checksum. */
export class Upload {
  readonly #bucket: Bucket;
  readonly #key: string;
  readonly #signal: AbortSignal;

  constructor(bucket: Bucket, key: string, signal: AbortSignal) {
    this.#bucket = bucket;
    this.#key = key;
    this.#signal = signal;
  }

  async run(sizeBytes: number, source: ObjectSource): Promise<void> {
    if (sizeBytes <= PART_BYTES) {
      const body = Buffer.allocUnsafeSlow(sizeBytes);
      if (sizeBytes > 0) await source(body, 0);
      await this.#send("PutObject", body, {});
      return;
    }
    const mark = randomUUID();
    const headers = { [MARK_HEADER]: mark };
    const begin = { ...this.#call("CreateMultipartUpload", "POST"), query: { uploads: "" }, headers };
    const uploadId = (await this.#bucket.xml(begin, "InitiateMultipartUploadResult")).get("UploadId");
    if (!uploadId) throw new ObjectStoreError("unavailable", `The store gave the upload of ${this.#key} no id`);
    try {
      await this.#complete(uploadId, await this.#sendParts(uploadId, sizeBytes, source), mark);
    } catch (error) {
      // What this leaves is an unfinished upload like any other.
      const aborting = abortUpload(this.#bucket, this.#key, uploadId, AbortSignal.timeout(ABORT_WITHIN_MS));
      const aborted = aborting.catch(() => {});
      if (!this.#signal.aborted) await aborted;
      if (!isGone(error)) throw error;
      throw new ObjectStoreError("unavailable", error.message);
    }
  }

  /** Returns each part's element for the request that completes the upload. */
  async #sendParts(uploadId: string, sizeBytes: number, source: ObjectSource): Promise<string[]> {
    const partBytes = Math.max(PART_BYTES, Math.ceil(sizeBytes / MAX_PARTS));
    const parts: string[] = [];
    const failures: unknown[] = [];
    const reading = new Slots(1);
    let next = 0;
    const lane = async (): Promise<void> => {
      let buffer: Buffer | undefined;
      while (next * partBytes < sizeBytes) {
        const index = next++;
        const body = (buffer ??= Buffer.allocUnsafeSlow(partBytes)).subarray(0, sizeBytes - index * partBytes);
        await reading.run(async () => {
          if (failures.length === 0)
            await source(body, index * partBytes).catch((error: unknown) => failures.push(error));
        });
        if (failures.length > 0) return;
        const etag = await this.#send("UploadPart", body, { partNumber: index + 1, uploadId });
        parts[index] = `<Part>${element("PartNumber", index + 1)}${element("ETag", etag)}</Part>`;
      }
    };
    await Promise.all(
      Array.from({ length: PARTS_AT_ONCE }, () => lane().catch((error: unknown) => failures.push(error))),
    );
    if (failures.length > 0) throw failures[0];
    return parts;
  }

  async #send(action: string, body: Buffer, query: BucketCall["query"]): Promise<string> {
    const headers = await contentMd5(body);
    return this.#bucket.call({ ...this.#call(action, "PUT"), query, headers, body }, async (reply) => {
      await readSuccess(reply);
      // A proxy's page, or another kind of server, says 200 too.
      if (!reply.headers.etag) throw new Error("the reply has no ETag, so it is not an object store's");
      return reply.headers.etag;
    });
  }

  async #complete(uploadId: string, parts: readonly string[], mark: string): Promise<void> {
    const call = {
      ...this.#call("CompleteMultipartUpload", "POST"),
      query: { uploadId },
      body: document("CompleteMultipartUpload", parts.join("")),
      extraMs: COMPLETE_WITHIN_MS,
    };
    try {
      await this.#bucket.xml(call, "CompleteMultipartUploadResult");
    } catch (error) {
      if (!isGone(error)) throw error;
      // An attempt whose reply was lost may have completed it.
      const headers = await this.#bucket.headers(this.#call("HeadObject", "HEAD")).catch(() => undefined);
      if (headers?.[MARK_HEADER] !== mark) throw error;
    }
  }

  #call(action: string, method: BucketCall["method"]): BucketCall {
    return { action, method, key: this.#key, signal: this.#signal };
  }
}

export async function abortUpload(bucket: Bucket, key: string, uploadId: string, signal: AbortSignal): Promise<void> {
  try {
    await bucket.headers({ action: "AbortMultipartUpload", method: "DELETE", key, query: { uploadId }, signal });
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

function isGone(error: unknown): error is ServiceError {
  return error instanceof ServiceError && error.code === "NoSuchUpload";
}
