import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Codec } from "../../src/protocol/codec.ts";
import { MalformedError, MAX_STRING_BYTES, Reader } from "../../src/protocol/reader.ts";
import { array, arrayOf, Field, int8, int16, int32, string } from "../../src/protocol/schema.ts";
import { APIS, messageOf } from "./support/messages.ts";
import { mutate, mutations } from "./support/mutations.ts";

const seed = 20_254;
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");

function failureOf(codec, bytes, version) {
  try {
    codec.decode(bytes, version);
    return undefined;
  } catch (error) {
    return error;
  }
}

/** The shape as a later Kafka might have it: every struct gains a tagged field. */
function withNewTags(shape) {
  const widen = (spec) => {
    const { kind } = spec;
    if (spec.tag !== undefined) return spec;
    if (kind.is === "struct") return { ...spec, kind: { ...kind, shape: withNewTags(kind.shape) } };
    return kind.is === "array" ? { ...spec, kind: { ...kind, of: widen(kind.of) } } : spec;
  };
  const fields = Object.entries(shape).map(([name, { spec }]) => [name, new Field(widen(spec))]);
  return { ...Object.fromEntries(fields), addedLater: string.tagged(300) };
}

test("the schemas are found", () => {
  expect(APIS.map((api) => api.name)).toEqual(expect.arrayContaining(["Produce", "Fetch", "ApiVersions"]));
});

describe.each(APIS.flatMap((api) => ["request", "response"].map((side) => [api.name, side, api])))(
  "%s %s",
  (_name, side, api) => {
    const codec = api[side];
    const eachVersion = (from, numRuns, propertyOf) => {
      for (let version = Math.max(from, api.minVersion); version <= api.maxVersion; version++) {
        void fc.assert(propertyOf(version), { seed: seed + version, numRuns });
      }
    };

    test("round-trips at every version", () => {
      eachVersion(0, 25, (version) =>
        fc.property(messageOf(codec.shape, version), (message) => {
          const reader = new Reader(codec.encode(message, version));
          expect(codec.read(reader, version)).toEqual(message);
          expect(reader.remaining).toBe(0);
        }),
      );
    });

    test("is malformed when cut short, and throws nothing else when changed or random", () => {
      eachVersion(0, 25, (version) =>
        fc.property(
          messageOf(codec.shape, version),
          fc.nat(),
          mutations,
          fc.uint8Array(),
          (message, cut, changes, random) => {
            const bytes = codec.encode(message, version);
            if (bytes.length > 0) {
              expect(failureOf(codec, bytes.subarray(0, cut % bytes.length), version)).toBeInstanceOf(MalformedError);
            }
            for (const bad of [mutate(bytes, changes), Buffer.from(random)]) {
              const failure = failureOf(codec, bad, version);
              if (failure !== undefined) expect(failure).toBeInstanceOf(MalformedError);
            }
          },
        ),
      );
    });

    test.runIf(api.flexibleFrom <= api.maxVersion)("skips tagged fields that it does not know", () => {
      const later = new Codec(withNewTags(codec.shape), api.flexibleFrom);
      eachVersion(api.flexibleFrom, 10, (version) =>
        fc.property(messageOf(later.shape, version), (message) => {
          expect(codec.encode(codec.decode(later.encode(message, version), version), version)).toEqual(
            codec.encode(message, version),
          );
        }),
      );
    });
  },
);

describe("limits", () => {
  test.each([
    [0, "7fffffff 00"],
    [0, "ffffffff"],
    [1, "ffffffff0f 00"],
    [1, "808080808001 00"],
    [1, "01 ffffffff07"],
  ])("a count that the bytes cannot hold is refused before it is allocated (v%i: %s)", (version, bytes) => {
    expect(() => new Codec({ items: arrayOf(int32) }, 1).decode(hex(bytes), version)).toThrow(MalformedError);
  });

  test("the bound on elements covers all of a message's arrays together", () => {
    const codec = new Codec({ rows: array({ cells: arrayOf(int8) }) });
    const bytes = codec.encode({ rows: [{ cells: [1, 2] }, { cells: [3] }] }, 0);
    expect(codec.read(new Reader(bytes, 0, bytes.length, 5), 0).rows).toHaveLength(2);
    expect(() => codec.read(new Reader(bytes, 0, bytes.length, 4), 0)).toThrow(MalformedError);
  });

  test("a string has the same limit in both encodings", () => {
    const codec = new Codec({ name: string }, 1);
    const name = "x".repeat(MAX_STRING_BYTES);
    for (const version of [0, 1]) {
      expect(codec.decode(codec.encode({ name }, version), version)).toEqual({ name });
      expect(() => codec.encode({ name: `${name}x` }, version)).toThrow(RangeError);
    }
    const tooLong = Buffer.concat([hex("818002"), Buffer.from(`${name}x\0`)]);
    expect(() => codec.decode(tooLong, 1)).toThrow(MalformedError);
  });

  test("a reader stays inside its range", () => {
    expect(() => new Codec({ n: int16 }).read(new Reader(Buffer.alloc(8), 2, 3), 0)).toThrow(MalformedError);
  });

  test("null is refused where the version does not allow it", () => {
    const codec = new Codec({ name: string.nullable(1) });
    expect(() => codec.decode(hex("ffff"), 0)).toThrow(MalformedError);
    expect(codec.decode(hex("ffff"), 1)).toEqual({ name: null });
  });
});
