import { fileURLToPath } from "node:url";
import { checkKey } from "./object-store.ts";

export interface S3Location {
  readonly kind: "s3";
  readonly bucket: string;
  /** Empty, or ending in a slash. */
  readonly prefix: string;
  /** These three come before what the AWS variables and profile files say. */
  readonly endpoint: string | undefined;
  readonly region: string | undefined;
  readonly profile: string | undefined;
  /** Whether the bucket's name goes in the path or in the host's name. */
  readonly addressing: "path" | "virtual" | undefined;
}

export type StoreLocation = S3Location | { readonly kind: "file"; readonly path: string };

const S3_OPTIONS = ["endpoint", "region", "profile", "addressing"];

/** Throws an error that says what is wrong, and quotes nothing that could be a secret. */
export function parseStoreUrl(text: string): StoreLocation {
  if (/^file:\/\/\/[^?#]*$/i.test(text)) return { kind: "file", path: fileURLToPath(text) };
  const [, bucket, path = "", query] = /^s3:\/\/([^/?]*)\/?([^?]*)(?:\?(.*))?$/i.exec(text) ?? [];
  if (bucket === undefined) throw new Error("expected s3://bucket/prefix or file:///absolute/path");
  if (!/^[\w][\w.-]{1,254}$/.test(bucket)) {
    throw new Error("expected a bucket's name after s3://, with no credentials or port; a server goes in ?endpoint=");
  }
  // As in AWS's own tools, the prefix is taken as written, with no percent-decoding.
  const folder = path.replace(/\/$/, "");
  if (folder !== "") checkKey(folder);
  const options = new URLSearchParams(query);
  if (![...options.keys()].every((name) => S3_OPTIONS.includes(name))) {
    throw new Error(`the options after "?" can only be ${S3_OPTIONS.join(", ")}`);
  }
  const [endpoint, region, profile, addressing] = S3_OPTIONS.map((name) => options.get(name) || undefined);
  if (endpoint !== undefined) parseEndpoint(endpoint);
  if (addressing !== undefined && addressing !== "path" && addressing !== "virtual") {
    throw new Error("addressing must be path or virtual");
  }
  return { kind: "s3", bucket, prefix: folder && `${folder}/`, endpoint, region, profile, addressing };
}

export function parseEndpoint(text: string): URL {
  if (!/^https?:\/\/[^@?#]+$/i.test(text) || !URL.canParse(text)) {
    throw new Error("an endpoint must be http://host[:port] or https://host[:port], with no credentials");
  }
  return new URL(text);
}
