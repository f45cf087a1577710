import fc from "fast-check";
import { INT64_MAX } from "../../../src/base/bytes.ts";

/** Every API that has a schema, so that a new one is covered without being listed. */
export const APIS = Object.values(import.meta.glob("../../../src/protocol/messages/*.ts", { eager: true }))
  .flatMap((module) => Object.values(module))
  .filter((value) => value?.request?.shape !== undefined);

const signed = (bits) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });

const SCALARS = {
  bool: fc.boolean(),
  int8: signed(8),
  int16: signed(16),
  int32: signed(32),
  int64: fc.oneof(fc.maxSafeInteger(), signed(33), fc.constant(INT64_MAX)),
  float64: fc.double(),
  string: fc.oneof(
    fc.string({ maxLength: 6 }),
    fc.string({ unit: "binary", maxLength: 6 }),
    // Either side of where a compact length takes a second byte.
    fc.integer({ min: 124, max: 130 }).map((length) => "x".repeat(length)),
  ),
  uuid: fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => Buffer.from(bytes).toString("base64url")),
  bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  records: fc.uint8Array(),
};

/** Messages as a reader of that version sees them: a field that the version lacks is at its default. */
export function messageOf(shape, version) {
  const fields = Object.entries(shape).map(([name, { spec }]) => [name, fieldOf(spec, version)]);
  return fc.record(Object.fromEntries(fields), { noNullPrototype: true });
}

function fieldOf(spec, version) {
  if (version < spec.firstVersion || version > spec.lastVersion) return fc.constant(spec.fallback);
  const choices = [{ weight: 4, arbitrary: valueOf(spec.kind, version) }];
  if (version >= spec.nullableFrom) choices.push(fc.constant(null));
  if (spec.tag !== undefined) choices.push(fc.constant(spec.fallback));
  return fc.oneof(...choices);
}

function valueOf(kind, version) {
  if (kind.is === "struct") return messageOf(kind.shape, version);
  return kind.is === "array" ? fc.array(fieldOf(kind.of, version), { maxLength: 3 }) : SCALARS[kind.is];
}
