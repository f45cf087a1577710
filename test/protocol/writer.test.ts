import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { Codec } from "../../src/protocol/codec.ts";
import { EncodedArray } from "../../src/protocol/encoded-array.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { errorCode, int32, longArray } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";

test("an id is written as the bytes that it stands for", () => {
  for (let seed = 0; seed < 500; seed++) {
    const bytes = createHash("sha256").update(String(seed)).digest().subarray(0, 16);
    const writer = new Writer(1);
    writer.uuid(bytes.toString("base64url"));
    expect(writer.written()).toEqual(bytes);
  }
});

test("elements that were encoded beforehand give the same bytes and counts of errors", () => {
  const element = { error: errorCode };
  const message = new Codec({ items: longArray(element), after: int32 });
  const items = Array.from({ length: 300 }, (_, i) => ({ error: i % 3 ? Errors.NONE : Errors.INVALID_REQUEST }));
  const encoded = new EncodedArray(new Codec(element), 0);
  for (const item of items) encoded.push(item);
  const writer = Object.assign(new Writer(), { errorCounts: new Map() });
  message.write(writer, 0, { items: encoded, after: 7 });
  expect(writer.written()).toEqual(message.encode({ items, after: 7 }, 0));
  expect(writer.errorCounts).toEqual(new Map([[Errors.INVALID_REQUEST, 100]]));
});
