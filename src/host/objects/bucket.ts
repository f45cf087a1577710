import type { IncomingMessage } from "node:http";
import { checkKey } from "../../base/object-store.ts";
import type { S3Location } from "../../base/object-store-url.ts";
import { type Call, type CredentialSource, expectXml, readSuccess, type Service } from "./service.ts";
import type { XmlNode } from "./xml.ts";

export interface BucketCall extends Omit<Call, "what" | "url" | "signer"> {
  /** S3's name for it. */
  readonly action: string;
  /** Absent for a call on the bucket. */
  readonly key?: string;
  readonly query?: Record<string, string | number | undefined>;
}

/** Addresses calls to the objects below a prefix. */
export class Bucket {
  readonly prefix: string;
  readonly #name: string;
  readonly #url: string;
  readonly #service: Service;
  readonly #signer: CredentialSource;

  constructor({ bucket, prefix }: S3Location, url: string, service: Service, signer: CredentialSource) {
    this.prefix = prefix;
    this.#name = bucket;
    this.#url = url;
    this.#service = service;
    this.#signer = signer;
  }

  async call<T>(
    { action, key, query = {}, ...rest }: BucketCall,
    take: (reply: IncomingMessage) => Promise<T>,
  ): Promise<T> {
    if (key !== undefined) checkKey(key);
    const path = key === undefined ? "" : `/${this.prefix}${key}`.split("/").map(encode).join("/");
    const pairs = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${encode(String(value))}`,
    );
    const url = `${this.#url}${path}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`;
    const what = `${action} of s3://${this.#name}/${this.prefix}${key ?? ""}`;
    return this.#service.call({ ...rest, what, url, signer: this.#signer }, take);
  }

  xml(call: BucketCall, root: string): Promise<XmlNode> {
    return this.call(call, (reply) => expectXml(reply, root));
  }

  /** For a call whose reply has no body. */
  headers(call: BucketCall): Promise<IncomingMessage["headers"]> {
    return this.call(call, (reply) => readSuccess(reply).then(() => reply.headers));
  }
}

/** Signature Version 4 leaves only letters, digits and `-._~` as they are. */
function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}
