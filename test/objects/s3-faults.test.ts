import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { certificatePath, tlsOptions } from "../support/certificates.ts";
import { get, LARGE_BYTES, names, never, noise, put } from "./contract.ts";
import { type Answer, failure, hangUp, KEYS, mockS3, openQuickly, reply } from "./mock.ts";

const content = reply(206, "hello", { "content-range": "bytes 0-4/5" });
const half: Answer = (response) =>
  response.writeHead(206, { "content-length": 5, "content-range": "bytes 0-4/5" }).write("XX");
const begun = reply(200, "<InitiateMultipartUploadResult><UploadId>u+1</UploadId></InitiateMultipartUploadResult>");
const part = reply(200, "", { etag: '"e"' });
const completed = reply(200, ' \n <?xml version="1.0"?><CompleteMultipartUploadResult/>');

test.each<[string, Answer]>([
  ["500", failure(500, "InternalError")],
  ["SlowDown", failure(503, "SlowDown")],
  ["429", reply(429)],
  ["a proxy's page", reply(502, "<html><hr>Bad gateway</html>")],
  ["RequestTimeout", failure(400, "RequestTimeout")],
  ["a reset", hangUp],
  ["half a body", (response, seen) => (half(response, seen), response.socket!.end())],
  ["a short range", reply(206, "XX", { "content-range": "bytes 0-1/5" })],
])("%s is tried again, and only so often", async (_, fault) => {
  expect(String(await get((await mockS3([fault, fault, content])).store, "key"))).toBe("hello");
  const { store, seen } = await mockS3([fault], { ...KEYS, AWS_MAX_ATTEMPTS: "2" });
  await expect(get(store, "key")).rejects.toMatchObject({ fault: "unavailable" });
  expect(seen).toHaveLength(2);
});

test.each<[string, Answer]>([
  ["silence", () => {}],
  ["a stalled body", half],
  [
    "a trickle",
    (response) => {
      const timer = setInterval(() => response.write("x"), 10);
      response.writeHead(200, { "content-length": 1000 }).on("close", () => clearInterval(timer));
    },
  ],
])("%s ends in bounded time", async (_, fault) => {
  const { store } = await mockS3([fault], KEYS, 100);
  await expect(get(store, "key", 0, 1000)).rejects.toThrow(/timed out|too slow/);
});

test.each<[string, Answer, string]>([
  ["AccessDenied: No.", failure(403, "AccessDenied"), "refused"],
  ["NoSuchBucket", failure(404, "NoSuchBucket"), "refused"],
  ["HTTP 404", reply(404, "not S3"), "refused"],
  ["NoSuchKey", failure(404, "NoSuchKey"), "missing"],
  ["the bucket is in eu-west-1", failure(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-1" }), "refused"],
  ["not the range", reply(200, "the whole object"), "refused"],
])("%s is not tried again", async (text, answer, fault) => {
  const { store, seen } = await mockS3([answer]);
  await expect(get(store, "key", 2)).rejects.toMatchObject({ fault, message: expect.stringContaining(text) });
  expect(seen).toHaveLength(1);
});

test("a range of an object of unknown length is not taken for its end", async () => {
  const { store } = await mockS3([reply(206, "hello", { "content-range": "bytes 10-14/*" })]);
  expect(String(await get(store, "key", 10, 5))).toBe("hello");
  expect(String(await get(store, "key", 10, 9))).toBe("hello");
  await expect(get((await mockS3([reply(206, "hello")])).store, "key", 10, 5)).rejects.toThrow("not the range");
});

test.each<[string, Answer]>([
  ["InternalError", failure(200, "InternalError", { etag: '"e"' })],
  ["no ETag", reply(200, "<html>Welcome</html>")],
])("a put is not done by a 200 with %s", async (text, answer) => {
  await expect(put((await mockS3([answer])).store, "key", "x")).rejects.toThrow(text);
  const { store, seen } = await mockS3([answer, part]);
  await put(store, "key", "x");
  expect(seen).toHaveLength(2);
});

test("an abort ends a get at once", async () => {
  const controller = new AbortController();
  const { store } = await mockS3([(response, seen) => (half(response, seen), controller.abort("enough"))]);
  await expect(store.get("key", 0, Buffer.alloc(5), controller.signal)).rejects.toBe("enough");
});

test("calls share a connection, also after an error", async () => {
  const { store, seen } = await mockS3([content, failure(503, "SlowDown"), part, content]);
  await get(store, "key");
  await put(store, "key", "x");
  await get(store, "key");
  expect(new Set(seen.map(({ port }) => port)).size).toBe(1);
});

test("a server's certificate must come from a trusted authority", async () => {
  const server = createServer(tlsOptions("broker"), (_, response) => response.end("hello"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `s3://bucket?endpoint=https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await expect(get(await openQuickly(url, KEYS), "key")).rejects.toMatchObject({ fault: "refused" });
  const trusting = await openQuickly(url, { ...KEYS, AWS_CA_BUNDLE: certificatePath("ca.pem") });
  expect(String(await get(trusting, "key"))).toBe("hello");
});

test("a wrong clock is made up for", async () => {
  const date = "Fri, 02 Jan 2099 03:04:05 GMT";
  const { store, seen } = await mockS3([failure(403, "RequestTimeTooSkewed", { date }), content]);
  await get(store, "key");
  expect(seen[1]!.headers["x-amz-date"]).toMatch(/^20990102T030/);
});

test("secrets that a server quotes stay out of the error", async () => {
  const answer = failure(400, "InvalidToken", {}, "hunter2-token and hunter2-secret are bad");
  const { store } = await mockS3([answer], { ...KEYS, AWS_SESSION_TOKEN: "hunter2-token" });
  const error = await get(store, "key").catch((cause: unknown) => cause);
  expect(inspect(error)).toContain("[hidden] and [hidden] are bad");
  expect(inspect(error)).not.toContain("hunter2");
});

test("each part has its checksum, and an error inside a 200 is tried again", async () => {
  const { store, seen } = await mockS3([
    begun,
    part,
    part,
    part,
    failure(200, "InternalError"),
    reply(200, "  "),
    completed,
  ]);
  await put(store, "key", noise(LARGE_BYTES));
  expect(seen).toHaveLength(7);
  for (const { url, headers, body } of seen.slice(1, 4)) {
    expect(headers["content-md5"]).toBe(createHash("md5").update(body).digest("base64"));
    expect(headers.authorization).toContain("SignedHeaders=content-md5;");
    const number = /partNumber=(\d)&uploadId=u%2B1$/.exec(url)![1];
    expect(String(seen[6]!.body)).toContain(`<PartNumber>${number}</PartNumber><ETag>&#34;e&#34;</ETag>`);
  }
});

test("a lasting error inside a 200 fails the put and aborts its upload", async () => {
  const { store, seen } = await mockS3([begun, part, part, part, failure(200, "InvalidPart"), reply(204)]);
  await expect(put(store, "key", noise(LARGE_BYTES))).rejects.toThrow("InvalidPart");
  expect(seen.at(-1)).toMatchObject({ method: "DELETE", url: "/bucket/pre/key?uploadId=u%2B1" });
});

test("an older object of the same key is not taken for a lost upload", async () => {
  const older = reply(200, "", { "x-amz-meta-upload": "another" });
  const { store } = await mockS3([begun, part, part, part, failure(404, "NoSuchUpload"), older, reply(204)]);
  await expect(put(store, "key", noise(LARGE_BYTES))).rejects.toMatchObject({ fault: "unavailable" });
});

test("a bulk delete heeds each key's error", async () => {
  const result = (code: string) =>
    reply(200, `<DeleteResult><Error><Key>a</Key><Code>${code}</Code></Error></DeleteResult>`);
  const { store, seen } = await mockS3([result("InternalError"), result("NoSuchKey"), result("AccessDenied")]);
  await store.delete(["a", "b"], never);
  expect(seen).toHaveLength(2);
  await expect(store.delete(["a", "b"], never)).rejects.toMatchObject({ fault: "refused" });
});

test("a server with no bulk delete gets single ones", async () => {
  const { store, seen } = await mockS3([failure(400, "NotImplemented"), reply(204), failure(404, "NoSuchKey")]);
  await store.delete(["a", "b"], never);
  expect(seen.map(({ method }) => method)).toEqual(["POST", "DELETE", "DELETE"]);
});

test("a listing goes past an empty page, and a cut one is asked for again", async () => {
  const entry =
    "<Contents><Key>pre/a+b%2B</Key><Size>1</Size><LastModified>2030-01-01T00:00:00Z</LastModified></Contents>";
  const { store, seen } = await mockS3([
    reply(
      200,
      "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>t/=</NextContinuationToken></ListBucketResult>",
    ),
    reply(200, `<ListBucketResult>${entry}`),
    reply(200, `<ListBucketResult><EncodingType>url</EncodingType>${entry}</ListBucketResult>`),
  ]);
  expect(await names(store)).toEqual(["a b+"]);
  expect(seen[2]!.url).toContain("continuation-token=t%2F%3D");
});

test("unfinished uploads come in pages", async () => {
  const page = (id: string, more: string) =>
    reply(
      200,
      `<ListMultipartUploadsResult>${more}<Upload><Key>pre/k</Key><UploadId>${id}</UploadId></Upload></ListMultipartUploadsResult>`,
    );
  const more =
    "<IsTruncated>true</IsTruncated><NextKeyMarker>pre/k</NextKeyMarker><NextUploadIdMarker>1</NextUploadIdMarker>";
  const { store, seen } = await mockS3([page("1", more), page("2", "")]);
  expect(await store.unfinishedUploads("", never)).toMatchObject([
    { key: "k", id: "1" },
    { key: "k", id: "2" },
  ]);
  expect(seen[1]!.url).toContain("key-marker=pre%2Fk&upload-id-marker=1");
});
