import { type FileSlice, NO_BYTES } from "../base/bytes.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { ErrorCode } from "./errors.ts";

export type Scalar =
  | "bool"
  | "int8"
  | "int16"
  | "int32"
  | "int64"
  | "float64"
  | "string"
  | "uuid"
  | "bytes"
  | "records";

export type Kind =
  | { readonly is: Scalar; readonly isError?: true }
  | { readonly is: "array"; readonly of: FieldSpec; readonly mayBeEncoded?: true }
  | { readonly is: "struct"; readonly shape: Shape };

export interface FieldSpec {
  readonly kind: Kind;
  readonly firstVersion: number;
  readonly lastVersion: number;
  /** The first version in which the field may be null. */
  readonly nullableFrom: number;
  readonly tag: number | undefined;
  /** What a reader sees where the field is absent, and what is written when it is left out. */
  readonly fallback: unknown;
}

/** One field of a message: `Read` is what a reader gets, and `Written` what a writer may give. */
export class Field<Read, Written = Read> {
  declare readonly types: { read: Read; written: Written };
  readonly spec: FieldSpec;

  constructor(spec: FieldSpec) {
    this.spec = spec;
  }

  since(firstVersion: number): Field<Read, Written | undefined> {
    return new Field({ ...this.spec, firstVersion });
  }

  until(lastVersion: number): Field<Read, Written | undefined> {
    return new Field({ ...this.spec, lastVersion });
  }

  /** Lets the field be null from that version on. Its default stays as it was. */
  nullable(nullableFrom = 0): Field<Read | null, Written | null> {
    return new Field({ ...this.spec, nullableFrom });
  }

  /** Nullable, and null by default. */
  optional(): Field<Read | null, Written | null | undefined> {
    return this.nullable().default(null);
  }

  default(fallback: Read): Field<Read, Written | undefined> {
    return new Field({ ...this.spec, fallback });
  }

  /** A tagged field, which is sent only where it differs from its default. */
  tagged(tag: number): Field<Read, Written | undefined> {
    return new Field({ ...this.spec, tag });
  }
}

type AnyField = Field<unknown, unknown>;

export type Shape = Readonly<Record<string, AnyField>>;

/** A message as it is read: every field is there, at its default where the version lacks it. */
export type Read<S extends Shape> = { [K in keyof S]: S[K]["types"]["read"] };

type Omissible<S extends Shape> = { [K in keyof S]: undefined extends S[K]["types"]["written"] ? K : never }[keyof S];

/** A message as it is written: fields that have a default may be left out. */
export type Written<S extends Shape> = { [K in Exclude<keyof S, Omissible<S>>]: S[K]["types"]["written"] } & {
  [K in Omissible<S>]?: S[K]["types"]["written"];
};

function field<R, W = R>(kind: Kind, fallback: unknown): Field<R, W> {
  return new Field({ kind, firstVersion: 0, lastVersion: Infinity, nullableFrom: Infinity, tag: undefined, fallback });
}

export const bool = field<boolean>({ is: "bool" }, false);
export const int8 = field<number>({ is: "int8" }, 0);
export const int16 = field<number>({ is: "int16" }, 0);
export const int32 = field<number>({ is: "int32" }, 0);
export const int64 = field<number>({ is: "int64" }, 0);
export const float64 = field<number>({ is: "float64" }, 0);
export const string = field<string>({ is: "string" }, "");
export const uuid = field<Uuid>({ is: "uuid" }, ZERO_UUID);
/** Read as a copy. */
export const bytes = field<Buffer, Uint8Array>({ is: "bytes" }, NO_BYTES);
/** Read as a window on the frame, which is valid only while the frame is. */
export const records = field<Uint8Array, Uint8Array | FileSlice>({ is: "records" }, NO_BYTES);

export const errorCode = field<ErrorCode, ErrorCode | undefined>({ is: "int16", isError: true }, 0);
export const throttleMs = int32.default(0);

export function arrayOf<R, W>(element: Field<R, W>): Field<R[], readonly W[]> {
  return field({ is: "array", of: element.spec }, []);
}

export function struct<S extends Shape>(shape: S): Field<Read<S>, Written<S>> {
  const defaults = Object.entries(shape).map(([name, { spec }]) => [name, spec.fallback]);
  return field({ is: "struct", shape }, Object.fromEntries(defaults));
}

/** An array of structs. */
export function array<S extends Shape>(shape: S): Field<Read<S>[], readonly Written<S>[]> {
  return arrayOf(struct(shape));
}

/** Elements that are already in the form of the version at hand. */
export interface EncodedElements {
  readonly length: number;
  readonly bytes: Uint8Array;
  /** The errors in them, by code. */
  readonly errorCounts: ReadonlyMap<number, number>;
}

/** An array of structs that can take too long to write at one go, and so may be given as an `EncodedArray`. */
export function longArray<S extends Shape>(shape: S): Field<Read<S>[], readonly Written<S>[] | EncodedElements> {
  return field({ is: "array", of: struct(shape).spec, mayBeEncoded: true }, []);
}
