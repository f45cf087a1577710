import { createHash } from "node:crypto";
import fc from "fast-check";
import { compressFrameSync, compressSync, uncompressSync } from "lz4-napi";
import { compressSync as rawSnappy } from "snappy";
import { describe, expect, test } from "vitest";
import { asBuffer, KIB, MIB } from "../../src/base/bytes.ts";
import { compressors } from "../../src/protocol/compression/compressors.ts";
import { decodeLz4Block } from "../../src/protocol/compression/lz4-block.ts";
import { xxhash32 } from "../../src/protocol/compression/xxhash32.ts";
import { WasmZstd } from "../../src/protocol/compression/zstd-wasm.ts";
import { mutate, mutations } from "./support/mutations.ts";

const seed = 20_253;
const { gzip, snappy, lz4, zstd } = compressors;

const noise = (length) => createHash("shake128", { outputLength: length }).digest();
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const text = (result) => (typeof result === "string" ? result : asBuffer(result).toString("latin1"));
const join = (...parts) => Buffer.concat(parts);

/** Runs that compress well between runs that do not. */
const plain = (maxRunBytes) =>
  fc
    .array(fc.tuple(fc.integer({ min: 1, max: maxRunBytes }), fc.integer({ min: 1, max: maxRunBytes })), {
      minLength: 1,
      maxLength: 4,
    })
    .map((runs) => join(...runs.map(([length, period]) => Buffer.alloc(length, noise(period)))));

describe.each(Object.entries({ gzip, snappy, lz4, zstd }))("%s", (_name, codec) => {
  test("round-trips within an exact cap, and not within one byte less", () => {
    const property = fc.property(fc.oneof(plain(100), plain(100 * KIB)), (bytes) => {
      const packed = join(Buffer.of(0), codec.compress(bytes)).subarray(1);
      expect(text(codec.decompress(packed, bytes.length)) === text(bytes)).toBe(true);
      expect(codec.decompress(packed, bytes.length - 1)).toBe("too-large");
    });
    fc.assert(property, { seed, numRuns: 60 });
  });

  test("a result outlasts later calls, and a brief one is right until the next", () => {
    const property = fc.property(plain(40 * KIB), plain(40 * KIB), (first, second) => {
      const packed = [codec.compress(first), codec.compress(second)];
      const kept = codec.decompress(packed[0], MIB);
      expect(text(codec.decompress(packed[1], MIB, "brief")) === text(second)).toBe(true);
      expect(text(kept) === text(first)).toBe(true);
    });
    fc.assert(property, { seed, numRuns: 40 });
  });

  test("round-trips nothing", () => {
    expect(text(codec.decompress(codec.compress(Buffer.alloc(0)), KIB))).toBe("");
  });

  test("refuses a stream that is cut short, or has bytes after it", () => {
    const packed = codec.compress(Buffer.alloc(900, noise(200)));
    for (let end = 0; end < packed.length; end++) {
      // Xerial's framing has no end mark, so its header alone is an empty stream.
      const expected = codec === snappy && end === 16 ? "" : "corrupt";
      expect(text(codec.decompress(packed.subarray(0, end), MIB)), `cut at ${end}`).toBe(expected);
    }
    for (const extra of [Buffer.alloc(1), Buffer.alloc(4), noise(20)]) {
      expect(codec.decompress(join(packed, extra), MIB)).toBe("corrupt");
    }
  });

  test("never throws or passes the cap, whatever is changed", () => {
    const property = fc.property(plain(300), mutations, (bytes, changes) => {
      const result = codec.decompress(mutate(codec.compress(bytes), changes), KIB);
      expect(result.length).toBeLessThanOrEqual(KIB);
    });
    fc.assert(property, { seed, numRuns: 2000 });
  });

  test("refuses a bomb", () => {
    expect(codec.decompress(codec.compress(Buffer.alloc(16 * MIB)), MIB)).toBe("too-large");
  });
});

describe.each(Object.entries({ gzip, snappy, zstd }))("%s streams end to end", (_name, codec) => {
  test("are read as one, under one cap", () => {
    const packed = join(codec.compress(Buffer.from("one, ")), codec.compress(Buffer.from("two")));
    expect(text(codec.decompress(packed, 8))).toBe("one, two");
    expect(codec.decompress(packed, 7)).toBe("too-large");
  });
});

test("gzip does not trust the size in its trailer", () => {
  const packed = Buffer.from(gzip.compress(Buffer.alloc(4 * MIB)));
  packed.writeUInt32LE(1, packed.length - 4);
  expect([gzip.decompress(packed, MIB), gzip.decompress(packed, 8 * MIB)]).toEqual(["too-large", "corrupt"]);
});

describe("snappy", () => {
  test("reads a raw block, and writes xerial's framing", () => {
    expect(text(snappy.decompress(rawSnappy("raw"), KIB))).toBe("raw");
    expect(snappy.compress(Buffer.from("a"))).toEqual(hex("82534e4150505900 00000001 00000001 00000003 010061"));
  });

  test("does not believe a size that the block could not reach", () => {
    expect(snappy.decompress(hex("ffffff7f 0061"), 512 * MIB)).toBe("corrupt");
  });
});

describe("lz4", () => {
  const STORED_ABC = "03000080 616263";
  const frame = (descriptor, blocks) =>
    join(hex(`04224d18 ${descriptor}`), Buffer.of(xxhash32(hex(descriptor)) >> 8), hex(`${blocks} 00000000`));

  test("verifies the checksums of blocks and of content", () => {
    const options = fc.constantFrom({ contentChecksum: true }, { blockChecksums: true });
    const property = fc.property(plain(200), options, (bytes, checksums) => {
      const packed = Buffer.from(compressFrameSync(bytes, checksums));
      expect(text(lz4.decompress(packed, MIB))).toBe(text(bytes));
      packed[packed.length - (checksums.blockChecksums ? 5 : 1)] ^= 1;
      expect(lz4.decompress(packed, MIB)).toBe("corrupt");
    });
    fc.assert(property, { seed, numRuns: 100 });
  });

  test("a changed block that is accepted gives what the library makes of it", () => {
    let acceptedCount = 0;
    const property = fc.property(plain(120), mutations, (bytes, changes) => {
      const block = mutate(compressSync(bytes).subarray(4), changes);
      const decoded = decodeLz4Block(block, 64 * KIB);
      if (decoded === undefined) return;
      acceptedCount++;
      expect(text(decoded)).toBe(text(uncompressSync(join(hex("00000100"), block))));
    });
    fc.assert(property, { seed, numRuns: 5000 });
    expect(acceptedCount).toBeGreaterThan(100);
  });

  test.each([
    ["stored and compressed blocks", frame("6040", `${STORED_ABC} 0a000000 10780100 503132333435`), "abcxxxxx12345"],
    ["the right content size", frame("6870 0300000000000000", STORED_ABC), "abc"],
    ["a wrong content size", frame("6870 0400000000000000", STORED_ABC), "corrupt"],
    ["a wrong header checksum", hex(`04224d18 6040 00 ${STORED_ABC} 00000000`), "corrupt"],
    ["linked blocks", frame("4040", STORED_ABC), "corrupt"],
    ["a dictionary", frame("6140", STORED_ABC), "corrupt"],
    ["an unknown block size", frame("6030", STORED_ABC), "corrupt"],
    ["a match at distance zero", frame("6040", "0a000000 10780000 503132333435"), "corrupt"],
    ["a match in the block before", frame("6040", `${STORED_ABC} 0a000000 10780200 503132333435`), "corrupt"],
    ["a match too near the end", frame("6040", "06000000 10780100 1031"), "corrupt"],
    ["a block above its stated size", frame("6040", `0c010000 1f780100 ${"ff".repeat(257)}00 503132333435`), "corrupt"],
    ["an empty stored block, last", frame("6040", `${STORED_ABC} 00000080`), "abc"],
    ["an empty stored block, with more to come", frame("6040", `00000080 ${STORED_ABC}`), "corrupt"],
    ["a flood of tiny blocks", frame("6040", STORED_ABC.repeat(1000)), "too-large"],
  ])("%s", (_name, packed, expected) => {
    expect(text(lz4.decompress(packed, MIB))).toBe(expected);
  });
});

describe("zstd", () => {
  const RAW_ABC = "190000 616263";

  test.each([
    ["no declared size", `28b52ffd 00 58 ${RAW_ABC}`, "abc"],
    ["a run", "28b52ffd 00 58 2b0000 78", "xxxxx"],
    ["a skippable frame first", `532a4d18 01000000 ff 28b52ffd 00 58 ${RAW_ABC}`, "abc"],
    ["a declared size that is too low", `28b52ffd 80 58 02000000 ${RAW_ABC}`, "corrupt"],
    ["a declared size of terabytes", `28b52ffd c0 58 0000000000100000 ${RAW_ABC}`, "corrupt"],
    ["a window that Java refuses", `28b52ffd 00 90 ${RAW_ABC}`, "corrupt"],
    ["a dictionary", `28b52ffd 01 58 07 ${RAW_ABC}`, "corrupt"],
    ["a wrong checksum", `28b52ffd 04 58 ${RAW_ABC} 00000000`, "corrupt"],
  ])("%s", (_name, frame, expected) => {
    expect(text(zstd.decompress(hex(frame), KIB))).toBe(expected);
  });

  test("caps compressed blocks whose size is not declared", () => {
    const bytes = Buffer.alloc(MIB, noise(50));
    const declared = zstd.compress(bytes);
    expect(declared[4]).toBe(0xa0);
    const undeclared = join(hex("28b52ffd 00 58"), declared.subarray(9));
    expect(text(zstd.decompress(undeclared, MIB)) === text(bytes)).toBe(true);
    expect(zstd.decompress(undeclared, MIB - 1)).toBe("too-large");
  });

  test("the WebAssembly build works on every Node, beside a program's own use of its package", async () => {
    const wasm = new WasmZstd();
    const theirs = await import("@bokuweb/zstd-wasm");
    await theirs.init();
    const bytes = Buffer.alloc(40 * MIB, noise(999));
    expect(bytes.equals(wasm.decompress(zstd.compress(bytes), bytes.length))).toBe(true);
    expect(text(theirs.decompress(wasm.compress(Buffer.from("abc"), 3)))).toBe("abc");
  });
});
