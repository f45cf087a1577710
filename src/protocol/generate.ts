// Turns a schema into straight-line JavaScript for one version. Only our own schemas go into the source text.
import { isDeepStrictEqual } from "node:util";
import type { Reader } from "./reader.ts";
import type { FieldSpec, Shape } from "./schema.ts";
import type { Writer } from "./writer.ts";

export type ReadFunction = (reader: Reader) => unknown;
export type WriteFunction = (writer: Writer, value: unknown) => void;

export function generateReader(shape: Shape, version: number, flexible: boolean): ReadFunction {
  const source = new ReaderSource(version, flexible);
  return source.link(source.struct(shape)) as ReadFunction;
}

export function generateWriter(shape: Shape, version: number, flexible: boolean): WriteFunction {
  const source = new WriterSource(version, flexible);
  return source.link(source.struct(shape)) as WriteFunction;
}

type NamedField = FieldSpec & { readonly name: string };

abstract class Source {
  protected readonly version: number;
  protected readonly flexible: boolean;
  readonly #functions: string[] = [];
  readonly #constants: unknown[] = [];

  constructor(version: number, flexible: boolean) {
    this.version = version;
    this.flexible = flexible;
  }

  link(entry: string): unknown {
    // oxlint-disable-next-line typescript/no-implied-eval -- this is the code generator
    const module = new Function("constants", "same", `"use strict";\n${this.#functions.join("\n")}\nreturn ${entry};`);
    return module(this.#constants, isDeepStrictEqual);
  }

  /** Adds a function and returns its name. */
  protected define(parameters: string, body: readonly string[]): string {
    const name = `f${this.#functions.length}`;
    this.#functions.push(`function ${name}(${parameters}) {\n${body.join("\n")}\n}`);
    return name;
  }

  /** An expression for the field's default. */
  protected fallback({ fallback }: FieldSpec): string {
    if (typeof fallback !== "object" || fallback === null) return JSON.stringify(fallback);
    return Array.isArray(fallback) ? "[]" : `constants[${this.#constants.push(fallback) - 1}]`;
  }

  /** The fields that this version has: those in fixed order, and the tagged ones by tag. */
  protected fieldsOf(shape: Shape): { fixed: NamedField[]; tagged: NamedField[] } {
    const present = Object.entries(shape)
      .map(([name, { spec }]) => ({ ...spec, name }))
      .filter((field) => field.firstVersion <= this.version && this.version <= field.lastVersion);
    return {
      fixed: present.filter((field) => field.tag === undefined),
      tagged: present.filter((field) => field.tag !== undefined).sort((a, b) => a.tag! - b.tag!),
    };
  }
}

class ReaderSource extends Source {
  struct(shape: Shape): string {
    const { fixed, tagged } = this.fieldsOf(shape);
    const properties = Object.entries(shape).map(([name, { spec }]) => {
      const isFixed = fixed.some((field) => field.name === name);
      return `${name}: ${isFixed ? this.#value(spec) : this.fallback(spec)},`;
    });
    return this.define("r", ["let n;", "const v = {", ...properties, "};", ...this.#tags(tagged), "return v;"]);
  }

  #tags(tagged: readonly NamedField[]): string[] {
    if (!this.flexible) return [];
    if (tagged.length === 0) return ["r.skipTaggedFields();"];
    return [
      "for (let left = r.elements(r.varint()); left > 0; left--) {",
      "const tag = r.varint(), size = r.varint();",
      ...tagged.map((field) => `if (tag === ${field.tag}) v.${field.name} = ${this.#value(field)}; else`),
      "r.skip(size);",
      "}",
    ];
  }

  #value(field: FieldSpec): string {
    const { kind } = field;
    const nullable = this.version >= field.nullableFrom;
    const sized = (fixedWidth: string, read: (length: string) => string): string => {
      const length = this.flexible ? "r.varint() - 1" : `r.${fixedWidth}()`;
      return nullable ? `((n = ${length}) < 0 ? null : ${read("n")})` : read(length);
    };
    switch (kind.is) {
      case "string":
        return sized("int16", (length) => `r.string(${length})`);
      case "bytes":
      case "records":
        return sized("int32", (length) => `r.${kind.is}(${length})`);
      case "array": {
        const loop = `for (let i = 0; i < length; i++) v[i] = ${this.#value(kind.of)};`;
        const name = this.define("r, length", [
          "let n;",
          "const v = new Array(r.elements(length));",
          loop,
          "return v;",
        ]);
        return sized("int32", (length) => `${name}(r, ${length})`);
      }
      case "struct":
        // Kafka marks a null struct with -1, but a tagged one with 0.
        return `(${nullable ? `r.int8() < ${field.tag === undefined ? 0 : 1} ? null : ` : ""}${this.struct(kind.shape)}(r))`;
      default:
        return `r.${kind.is}()`;
    }
  }
}

class WriterSource extends Source {
  struct(shape: Shape): string {
    const { fixed, tagged } = this.fieldsOf(shape);
    const fields = fixed.map((field) => {
      // A null that this version cannot carry becomes the default too.
      const missing = this.version >= field.nullableFrom ? "x === undefined" : "x === undefined || x === null";
      return `x = v.${field.name}; if (${missing}) x = ${this.fallback(field)}; ${this.#value(field, "x")}`;
    });
    return this.define("w, v", ["let x;", ...fields, ...this.#tags(tagged)]);
  }

  #tags(tagged: readonly NamedField[]): string[] {
    if (!this.flexible) return [];
    return [
      ...tagged.map(
        (field) =>
          `const t${field.tag} = v.${field.name} !== undefined && !same(v.${field.name}, ${this.fallback(field)});`,
      ),
      `w.varint(0${tagged.map((field) => ` + t${field.tag}`).join("")});`,
      ...tagged.map(
        (field) =>
          `if (t${field.tag}) { w.varint(${field.tag}); const start = w.beginSized(); ` +
          `${this.#value(field, `v.${field.name}`)} w.endSized(start); }`,
      ),
    ];
  }

  #value(field: FieldSpec, x: string): string {
    const { kind } = field;
    const nullable = this.version >= field.nullableFrom;
    const length = (fixedWidth: string, n: string): string =>
      this.flexible ? `w.varint(${n} + 1);` : `w.${fixedWidth}(${n});`;
    const orNull = (asNull: string, otherwise: string): string =>
      nullable ? `if (${x} === null) { ${asNull} } else { ${otherwise} }` : otherwise;
    switch (kind.is) {
      case "string":
        return orNull(length("int16", "-1"), `w.string(${x}, ${this.flexible});`);
      case "bytes":
      case "records":
        return orNull(length("int32", "-1"), `${length("int32", `${x}.length`)} w.raw(${x});`);
      case "array": {
        const loop = `for (let i = 0; i < v.length; i++) { ${this.#value(kind.of, "v[i]")} }`;
        const body = [
          length("int32", "v.length"),
          kind.mayBeEncoded ? `if (v.bytes) w.encoded(v); else ${loop}` : loop,
        ];
        return orNull(length("int32", "-1"), `${this.define("w, v", body)}(w, ${x});`);
      }
      case "struct":
        return orNull("w.int8(-1);", `${nullable ? "w.int8(1); " : ""}${this.struct(kind.shape)}(w, ${x});`);
      default:
        return `w.${kind.isError ? "errorCode" : kind.is}(${x});`;
    }
  }
}
