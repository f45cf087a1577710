// zstd for a Node that has none. The package's own functions start asynchronously and trust a frame's declared size,
// so this calls its Emscripten module directly.
// oxlint-disable-next-line no-restricted-imports -- it loads the library's code, which `require` cannot do for wasm
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type Decompressed, lasting, type Use } from "./compressor.ts";

declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Instance: new (module: object, imports: object) => object;
};

/** A result below zero is an error code. */
interface Emscripten {
  /** Replaced whenever the memory grows. */
  HEAPU8: Uint8Array;
  instantiateWasm(imports: object, receive: (instance: object) => unknown): unknown;
  init(): void;
  _malloc(sizeBytes: number): number;
  _free(address: number): void;
  _ZSTD_compressBound(sizeBytes: number): number;
  _ZSTD_compress(to: number, roomBytes: number, from: number, sizeBytes: number, level: number): number;
  _ZSTD_createDCtx(): number;
  _ZSTD_decompress_usingDict(
    context: number,
    to: number,
    roomBytes: number,
    from: number,
    sizeBytes: number,
    dictionary: 0,
    dictionaryBytes: 0,
  ): number;
}

const DESTINATION_TOO_SMALL = -70;

export class WasmZstd {
  readonly #wasm = load();
  readonly #context = this.#wasm._ZSTD_createDCtx();
  #lastAddress = 0;

  compress(plain: Uint8Array, level: number): Uint8Array {
    const roomBytes = this.#wasm._ZSTD_compressBound(plain.length);
    const result = this.#call(plain, roomBytes, (to, from) =>
      this.#wasm._ZSTD_compress(to, roomBytes, from, plain.length, level),
    );
    if (typeof result === "number") throw new Error(`zstd could not compress (error ${-result}).`);
    return Buffer.from(result);
  }

  decompress(frame: Uint8Array, roomBytes: number, use: Use): Decompressed {
    const result = this.#call(frame, roomBytes, (to, from) =>
      this.#wasm._ZSTD_decompress_usingDict(this.#context, to, roomBytes, from, frame.length, 0, 0),
    );
    if (typeof result !== "number") return lasting(result, use);
    return result === DESTINATION_TOO_SMALL ? "too-large" : "corrupt";
  }

  /** The result is valid until the next call. Room that a call does not write to is never touched, and so costs no memory. */
  #call(input: Uint8Array, roomBytes: number, call: (to: number, from: number) => number): Uint8Array | number {
    this.#wasm._free(this.#lastAddress);
    const from = (this.#lastAddress = this.#wasm._malloc(input.length + roomBytes));
    if (from === 0) throw new RangeError("zstd is out of memory.");
    this.#wasm.HEAPU8.set(input, from);
    const to = from + input.length;
    const result = call(to, from);
    return result < 0 ? result : this.#wasm.HEAPU8.subarray(to, to + result);
  }
}

function load(): Emscripten {
  const require = createRequire(import.meta.url);
  const directory = dirname(require.resolve("@bokuweb/zstd-wasm"));
  const path = join(directory, "zstd.js");
  // The module can be started only once, so ours must not be the copy that an embedding program uses.
  const shared = require.cache[path];
  delete require.cache[path];
  const wasm = (require(path) as { Module: Emscripten }).Module;
  if (shared === undefined) delete require.cache[path];
  else require.cache[path] = shared;
  const code = new WebAssembly.Module(readFileSync(join(directory, "zstd.wasm")));
  wasm.instantiateWasm = (imports, receive) => receive(new WebAssembly.Instance(code, imports));
  wasm.init();
  return wasm;
}
