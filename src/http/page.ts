import { Hono } from "hono";
import { etag } from "hono/etag";
import { getMimeType } from "hono/utils/mime";
import { readdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

interface PageFile {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly headers: Record<string, string>;
}

/** The console's files. They hold nothing of the cluster, and so need no login. */
export function pageRoutes(): Hono {
  let files: Map<string, PageFile> | undefined;
  return new Hono().on("GET", ["/", "/assets/:name"], etag(), async (context) => {
    // A request picks from what was built, and its path never reaches the file system.
    const file = (files ??= await readPage()).get(context.req.path);
    return file ? context.body(file.bytes, 200, file.headers) : context.notFound();
  });
}

async function readPage(): Promise<Map<string, PageFile>> {
  const index = createRequire(import.meta.url).resolve("#console");
  const folder = join(dirname(index), "assets");
  const assets = (await readdir(folder)).map((name) => [`/assets/${name}`, join(folder, name)] as const);
  const read = [["/", index] as const, ...assets].map(async ([url, path]) => [url, await readPageFile(path)] as const);
  return new Map(await Promise.all(read));
}

async function readPageFile(path: string): Promise<PageFile> {
  const bytes = new Uint8Array(await readFile(path));
  const digest = Buffer.from(await crypto.subtle.digest("SHA-256", bytes)).toString("base64url");
  // The names stay the same from one version to the next, so a browser must ask each time.
  return { bytes, headers: { "content-type": getMimeType(path)!, "cache-control": "no-cache", etag: `"${digest}"` } };
}
